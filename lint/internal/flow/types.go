package flow

import (
	"go/types"

	"golang.org/x/tools/go/ssa"
)

// core returns the underlying type of t, or for a type parameter such as
// S ~[]E, that of its one term.
func core(t types.Type) types.Type {
	u := t.Underlying()
	if _, ok := types.Unalias(t).(*types.TypeParam); !ok {
		return u
	}
	for e := range u.(*types.Interface).EmbeddedTypes() {
		if union, ok := e.(*types.Union); ok && union.Len() == 1 {
			return union.Term(0).Type().Underlying()
		} else if !ok && !types.IsInterface(e) {
			return e.Underlying()
		}
	}
	return u
}

func is[T types.Type](t types.Type) bool {
	_, ok := core(t).(T)
	return ok
}

func isAggregate(t types.Type) bool { return is[*types.Struct](t) || is[*types.Array](t) }

func isBasic(t types.Type, info types.BasicInfo) bool {
	b, ok := core(t).(*types.Basic)
	return ok && b.Info()&info != 0
}

func isString(t types.Type) bool { return isBasic(t, types.IsString) }

func isError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

// isPointerShaped reports whether an interface holds a t without a copy.
func isPointerShaped(t types.Type) bool {
	switch t := core(t).(type) {
	case *types.Pointer, *types.Map, *types.Chan, *types.Signature:
		return true
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Struct:
		return t.NumFields() == 1 && isPointerShaped(t.Field(0).Type())
	case *types.Array:
		return t.Len() == 1 && isPointerShaped(t.Elem())
	}
	return false
}

// isEmpty reports whether t has size zero.
func isEmpty(t types.Type) bool {
	switch t := core(t).(type) {
	case *types.Array:
		return t.Len() == 0 || isEmpty(t.Elem())
	case *types.Struct:
		for f := range t.Fields() {
			if !isEmpty(f.Type()) {
				return false
			}
		}
		return true
	}
	return false
}

// deref returns what t points at, or t if it is not a pointer.
func deref(t types.Type) types.Type {
	if p, ok := core(t).(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// fieldOf returns field i of a struct or of a pointer to one, or nil.
func fieldOf(t types.Type, i int) *types.Var {
	if s, ok := core(deref(t)).(*types.Struct); ok {
		return s.Field(i).Origin()
	}
	return nil
}

// methodOf returns the signature of an exported method of t or *t, or nil.
func methodOf(t types.Type, name string) *types.Signature {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	if m, ok := obj.(*types.Func); ok {
		return m.Signature()
	}
	return nil
}

// isNamed reports whether t is the given type or a pointer to it.
func isNamed(t types.Type, path, name string) bool {
	n, ok := types.Unalias(deref(t)).(*types.Named)
	return ok && n.Obj().Name() == name && n.Obj().Pkg() != nil && n.Obj().Pkg().Path() == path
}

// builtinName returns the name of the builtin that v calls, if it calls one.
func builtinName(v any) string {
	if c, ok := v.(ssa.CallInstruction); ok {
		if b, ok := c.Common().Value.(*ssa.Builtin); ok {
			return b.Name()
		}
	}
	return ""
}

// isVarargs reports whether v is the array behind a call's variadic arguments.
func isVarargs(v ssa.Value) bool {
	list, ok := v.(*ssa.Alloc)
	return ok && list.Comment == "varargs"
}

// funcOf returns the declared function or method that v calls, or nil.
func funcOf(v any) *types.Func {
	c, ok := v.(ssa.CallInstruction)
	if !ok {
		return nil
	}
	if fn, ok := c.Common().Value.(*ssa.Function); ok {
		if obj, ok := fn.Object().(*types.Func); ok {
			return obj.Origin()
		}
	}
	return c.Common().Method
}

// calleeOf returns the import path and the name of the declared function that v
// calls. For any other value or instruction, both are empty.
func calleeOf(v any) (path, name string) {
	if fn := funcOf(v); fn != nil && fn.Pkg() != nil {
		return fn.Pkg().Path(), fn.Name()
	} else if fn != nil { // the method of error
		return "", fn.Name()
	}
	return "", ""
}

func calleeName(v any) string {
	_, name := calleeOf(v)
	return name
}

// operandsOf returns the receiver of c, if it has one, and then its arguments.
func operandsOf(c *ssa.CallCommon) []ssa.Value {
	if c.IsInvoke() {
		return append([]ssa.Value{c.Value}, c.Args...)
	}
	return c.Args
}

// bodyOf returns the function that c calls, if its source is at hand.
func bodyOf(c *ssa.CallCommon) *ssa.Function {
	fn := c.StaticCallee()
	if fn != nil && fn.Origin() != nil {
		fn = fn.Origin()
	}
	if fn == nil || fn.Blocks == nil {
		return nil
	}
	return fn
}

// usesOf returns the instructions that use v, without the debugging ones.
func usesOf(v ssa.Value) (uses []ssa.Instruction) {
	if refs := v.Referrers(); refs != nil {
		for _, r := range *refs {
			if _, debug := r.(*ssa.DebugRef); !debug {
				uses = append(uses, r)
			}
		}
	}
	return uses
}

package fields

import (
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A tag is what a field's json tag says about decoding.
type tag struct {
	name    string
	quoted  bool // the option "string"
	strict  bool // the option "case:strict"
	embed   bool // the option "embed", where it has an effect
	unclear bool // the tag may mean more than the fields above say
}

// knownOptions reports whether parseTag knows every option of this release of Go.
var knownOptions = strings.HasPrefix(runtime.Version(), "go1.27")

func parseTag(text string, embedsStruct bool) tag {
	name, options, _ := strings.Cut(text, ",")
	t := tag{name: name}
	if OnV2 {
		t.unclear = !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool {
			return r < ' ' || strings.ContainsRune("\\'\"`", r)
		})
	} else if strings.ContainsFunc(name, func(r rune) bool {
		return !isAlphanumeric(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	}) {
		t.name = ""
	}
	for option := range strings.SplitSeq(options, ",") {
		switch {
		case option == "string":
			t.quoted = true
		case !OnV2, option == "", option == "omitempty", option == "omitzero":
		case option == "case:strict" && !strings.Contains(options, "case:ignore"):
			t.strict = true
		case option == "case:ignore": // as is the default
		case (option == "embed" || option == "inline") && embedsStruct && name == "":
			// It is embedded with or without the option.
		case option == "embed":
			t.embed = true
		case !knownOptions, strings.ContainsFunc(option, func(r rune) bool { return !isAlphanumeric(r) }):
			t.unclear = true
		}
	}
	return t
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Package caller is compiled by TestALocalsFastPathsInline.
package caller

import "github.com/quarry/quarry/offheap"

func Use(l *offheap.Local, size, align int) {
	a, _ := l.Alloc(size, align)
	b, _ := l.AllocUninit(size, align)
	l.Free(a)
	l.Free(b)
}

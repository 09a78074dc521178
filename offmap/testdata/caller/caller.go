// Package caller is compiled by TestGetInlinesItsHelpersInACallersPackage.
package caller

import "github.com/quarry/quarry/offmap"

var _, _ = (*offmap.Map[string, uint32]).Get, (*offmap.Map[uint32, uint32]).Get

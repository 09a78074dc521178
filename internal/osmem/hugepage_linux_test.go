package osmem

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
)

// figure returns the number that follows a name in a file of the kernel's.
func figure(t *testing.T, path, name string) int {
	text, _ := os.ReadFile(path)
	_, rest, found := strings.Cut(string(text), "\n"+name)
	if !found {
		t.Skipf("%s does not report %s", path, name)
	}
	n, err := strconv.Atoi(strings.Fields(rest)[0])
	testkit.Check(t, err)
	return n
}

// The resident size falls whether or not the kernel has the pages back, so this
// counts the kernel's splits. Other processes can only add to that count.
func TestAHugePageIsSplitBeforePartOfItIsGivenBack(t *testing.T) {
	huge, page := HugePageSize(), PageSize()
	if huge != 2*mib {
		t.Skip("needs huge pages of 2 MiB")
	}
	if !inOwnProcess(t, 1) {
		return
	}
	const pairs = 8
	for name, giveBack := range map[string]func([]byte) error{"Release": Release, "Unmap": Unmap} {
		before := figure(t, "/proc/self/smaps_rollup", "AnonHugePages:")
		b, err := Reserve(2*pairs*huge, huge)
		testkit.Check(t, err)
		testkit.Check(t, SetHugePages(b, true))
		testkit.Check(t, Unprotect(b))
		fill(b, 7)
		testkit.Check(t, SetHugePages(b, false))
		if (figure(t, "/proc/self/smaps_rollup", "AnonHugePages:")-before)<<10 < len(b) {
			t.Skip("the kernel has too few huge pages to give")
		}
		splits := figure(t, "/proc/vmstat", "thp_split_page ")
		for i := 0; i < len(b); i += 2 * huge {
			pair := b[i : i+2*huge]
			testkit.Check(t, giveBack(pair[page:len(pair)-page]))
			if !all(pair[:page], 7) || !all(pair[len(pair)-page:], 7) {
				t.Errorf("%s changed the rest of a huge page", name)
			}
		}
		if splits = figure(t, "/proc/vmstat", "thp_split_page ") - splits; splits < 2*pairs {
			t.Errorf("%s gave back parts of %d huge pages, and %d were split", name, 2*pairs, splits)
		}
	}
}

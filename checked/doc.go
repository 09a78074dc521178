// Package checked wraps any [quarry.Allocator] to find its misuse, and to say
// which code holds its memory.
//
//	Mistake                     Found by
//	write beside a block        Free or Realloc of that block; Verify
//	write after Free            the block leaving quarantine; Verify; Flush
//	double Free                 the second Free, with all three stacks
//	foreign or interior Free    that Free
//	leak                        Leaks, WriteProfile
//
// Reads are not trapped. A read after Free sees bytes of 0xDB, and a read of
// what AllocUninit left sees 0xCD, so both give conspicuous values.
//
// # Layout
//
// A checked block is one block of the parent:
//
//	| padding to the alignment | header | the caller's bytes | footer |
//
// Header and footer are 32 bytes of 0xFA each. Sizes and stacks are kept on
// the Go heap, where a stray write cannot reach them. A block that is not
// sampled is a plain block of the parent, with no header, footer or record.
//
// # Life of a checked block
//
// Free fills the block with poison and puts it in a quarantine: a queue of at
// most 4,096 blocks and 8 MiB. A larger block skips the queue. When a block
// leaves the queue, its poison is checked and it is freed in the parent.
//
// The quarantine is emptied before [quarry.ErrLimit] is returned. The parent
// counts quarantined blocks as live, so call [Allocator.Flush] before closing or
// resetting the parent. If the parent is reset while checked blocks are live, their
// records are wrong from then on. Drop the Allocator, and Wrap the parent again.
//
// # Invariants
//
//   - Each checked block that the parent counts as live is in the table, once,
//     and each freed block in the table is in the quarantine.
//   - Blocks go back to the parent under the lock. So Stats never counts a
//     block twice, and an address that the parent has reused is never in the table.
//   - The parent is called only from within the caller's own call. There is no
//     background goroutine and no finalizer.
package checked

// Blockcache puts package offcache in front of a file. It reads the file twice, block
// by block, and prints its checksum, the cache's counts, and the size of the Go heap,
// which holds none of the cached blocks.
//
// Usage:
//
//	blockcache [-limit MiB] FILE
package main

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"

	"github.com/quarry/quarry/offcache"
)

const blockSize = 16 << 10

// A cachedFile reads a file through a cache. It is safe for concurrent use.
type cachedFile struct {
	file  io.ReaderAt
	cache *offcache.Cache
}

// block returns a copy of block n, in buf. A short block is the last.
func (f cachedFile) block(buf *[blockSize]byte, n int64) ([]byte, error) {
	var key [8]byte
	binary.LittleEndian.PutUint64(key[:], uint64(n))
	if b, ok := f.cache.GetBytes(buf[:0], key[:]); ok {
		return b, nil
	}
	size, err := f.file.ReadAt(buf[:], n*blockSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return buf[:size], f.cache.SetBytes(key[:], buf[:size], 0) // it copies, and evicts if it must
}

func (f cachedFile) checksum() ([]byte, error) {
	hash, buf := sha256.New(), new([blockSize]byte)
	for n := int64(0); ; n++ {
		b, err := f.block(buf, n)
		if hash.Write(b); err != nil || len(b) < blockSize {
			return hash.Sum(nil), err
		}
	}
}

func run(w io.Writer, file io.ReaderAt, limit int64) error {
	cache, err := offcache.New(offcache.Options{Limit: limit})
	if err != nil {
		return err
	}
	for pass := 1; pass <= 2; pass++ {
		sum, err := cachedFile{file, cache}.checksum()
		if err != nil {
			return errors.Join(err, cache.Close())
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		s := cache.Stats()
		fmt.Fprintf(w, "pass %d: SHA-256 %x\n\thits %d, misses %d, evictions %d; cache %d KiB, Go heap %d KiB\n",
			pass, sum, s.Hits, s.Misses, s.Evictions, s.Held>>10, memory.HeapAlloc>>10)
	}
	return cache.Close()
}

func main() {
	log.SetFlags(0)
	limit := flag.Int64("limit", 256, "the cache's limit in `MiB`")
	if flag.Parse(); flag.NArg() != 1 || *limit < 1 || *limit > 1<<20 {
		log.Fatal("usage: blockcache [-limit MiB] FILE, with a limit from 1 to 1048576")
	}
	file, err := os.Open(flag.Arg(0))
	if err == nil {
		err = errors.Join(run(os.Stdout, file, *limit<<20), file.Close())
	}
	if err != nil {
		log.Fatal("blockcache: ", err)
	}
}

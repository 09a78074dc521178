package main

import (
	"encoding/json"
	"net/http"
	"runtime"

	"github.com/quarry/quarry/internal/dev/procstat"
)

// stats counts from the start of the process. A figure that the operating
// system does not give is left out.
type stats struct {
	Requests     int64   `json:"requests"`
	ArenasReused int64   `json:"arenasReused"`
	ArenasFreed  int64   `json:"arenasFreed"`
	Escapes      int64   `json:"escapes"`
	GCCycles     uint32  `json:"gcCycles"`
	HeapAllocs   uint64  `json:"heapAllocs"`
	CPUSeconds   float64 `json:"cpuSeconds,omitzero"`
	RSSBytes     int64   `json:"rssBytes,omitzero"`
	PeakRSSBytes int64   `json:"peakRSSBytes,omitzero"`
}

func (s *service) handleStats(w http.ResponseWriter, _ *http.Request) {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	st := stats{
		Requests:     s.requests.Load(),
		ArenasReused: s.reused.Load(),
		ArenasFreed:  s.freed.Load(),
		Escapes:      s.escapes.Load(),
		GCCycles:     memory.NumGC,
		HeapAllocs:   memory.Mallocs,
	}
	if cpu, ok := procstat.CPU(); ok {
		st.CPUSeconds = cpu.Seconds()
	}
	if rss, ok := procstat.RSS(); ok {
		st.RSSBytes = rss
	}
	if peak, ok := procstat.PeakRSS(); ok {
		st.PeakRSSBytes = peak
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(st) // fails only if the client is gone
}

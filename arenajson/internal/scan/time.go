package scan

import "time"

// Time reads a string that holds a time in the usual form of RFC 3339, such as
// "2006-01-02T15:04:05.999Z". It returns the instant, and the zone's offset in
// seconds, with utc set for Z. Bad does not mean that package time would refuse it.
func Time(s string, i int) (t time.Time, offset int, utc bool, next int) {
	// Each word is compared with a template, which leaves the digits' values
	// and a zero for each separator.
	const (
		date      = '"' | '0'<<8 | '0'<<16 | '0'<<24 | '0'<<32 | '-'<<40 | '0'<<48 | '0'<<56
		dateFixed = 0xFF | 0xFF<<40
		day       = '-' | '0'<<8 | '0'<<16 | 'T'<<24 | '0'<<32 | '0'<<40 | ':'<<48 | '0'<<56
		dayFixed  = 0xFF | 0xFF<<24 | 0xFF<<48
		clock     = '0' | '0'<<8 | ':'<<16 | '0'<<24 | '0'<<32
	)
	a, b, c := Word(s, i)^date, Word(s, i+8)^day, (Word(s, i+15)^clock)&(1<<40-1)
	if i < 0 || nonDigits(a)|nonDigits(b)|nonDigits(c)|a&dateFixed|b&dayFixed|c&0xFF0000 != 0 {
		return t, 0, false, Bad
	}
	year, month, dayOfMonth := pair(a>>8)*100+pair(a>>24), pair(a>>48), pair(b>>8)
	hour, minute, second := pair(b>>32), pair(c), pair(c>>24)
	if month-1 >= 12 || dayOfMonth-1 >= daysIn(year, month) || hour > 23 || minute > 59 || second > 59 {
		return t, 0, false, Bad
	}

	var nanos uint64
	if i += 20; At(s, i) == '.' {
		first := i + 1
		if nanos, i = digits(s, first, 0); i == first || i-first > 9 {
			return t, 0, false, Bad
		}
		nanos *= uint64(exactTens[9-(i-first)])
	}

	switch w := Word(s, i); byte(w) {
	case 'Z':
		utc = true
		i++
	case '+', '-':
		zone := (w>>8 ^ clock) & (1<<40 - 1)
		hours, minutes := pair(zone), pair(zone>>24)
		if nonDigits(zone)|zone&0xFF0000 != 0 || hours > 23 || minutes > 59 {
			return t, 0, false, Bad
		}
		if offset = int(hours*60+minutes) * 60; byte(w) == '-' {
			offset = -offset
		}
		i += 6
	default:
		return t, 0, false, Bad
	}
	if At(s, i) != '"' {
		return t, 0, false, Bad
	}
	seconds := unixDay(year, month, dayOfMonth)*86400 + int64(hour*3600+minute*60+second) - int64(offset)
	return time.Unix(seconds, int64(nanos)), offset, utc, i + 1
}

// pair returns the number whose two digits are the low bytes of w.
func pair(w uint64) uint32 { return uint32(w&0xFF*10 + w>>8&0xFF) }

func daysIn(year, month uint32) uint32 {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// unixDay counts the days from 1 January 1970. Years start in March here, so
// that leap days come last, and are moved by one 400-year cycle to stay positive.
func unixDay(year, month, day uint32) int64 {
	year += 400
	if month < 3 {
		year, month = year-1, month+12
	}
	const cycle, epoch = 146097, 719468
	return int64(year*365+year/4-year/100+year/400+(153*(month-3)+2)/5+day-1) - cycle - epoch
}

package schedule

import "math/bits"

// bitSet is a set of the numbers 0 to 63.
type bitSet uint64

func (s bitSet) has(n int) bool { return s>>n&1 != 0 }

func (s bitSet) size() int { return bits.OnesCount64(uint64(s)) }

func (s bitSet) below(n int) bitSet { return s & (1<<n - 1) }

func (s bitSet) atLeast(n int) bitSet { return s >> n << n }

func (s bitSet) lowest() int { return bits.TrailingZeros64(uint64(s)) }

func (s bitSet) highest() int { return bits.Len64(uint64(s)) - 1 }

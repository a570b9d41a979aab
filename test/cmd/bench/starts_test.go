package main

import (
	"maps"
	"testing"
	"time"
)

func TestAnExtraJobDoesNotHideAMissingOne(t *testing.T) {
	slot := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	got, _ := account([]start{
		{cronJob: "a", slot: slot, lateness: 1, early: true},
		{cronJob: "a", slot: slot, lateness: 9},
		{cronJob: "b", slot: slot, lateness: 2},
		{cronJob: "c", slot: slot.Add(-day), lateness: 9},
	}, 3, allAt(slot))
	want := figures{latenessP50: 1, latenessP99: 2, latenessMax: 2, earlyStarts: 1, doubleStarts: 2, missedSlots: 1}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if checkNoneMissed(got) == nil {
		t.Error("the missing Job is no error")
	}
}

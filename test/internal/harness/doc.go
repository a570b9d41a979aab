// Package harness gives a test a control plane, a namespace, and the built programs.
//
//	var plane = harness.Share(harness.Options{CRDs: true})
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestAnOwedSlotStarts(t *testing.T) {
//		harness.Quick(t)
//		c, slot := plane.Case(t), harness.MinutesAgo(10)
//		c.StartController("--namespace="+c.Namespace, harness.NoElection)
//		c.CreateOwing("report", slot)
//		c.AwaitSlot("report", slot)
//	}
//
// A control plane takes seconds of processor time to start, so share one. Call Start
// only for a test that changes or reads the whole cluster.
//
// The clock is real. Rather than wait for a slot, backdate the last one, as CreateOwing does.
package harness

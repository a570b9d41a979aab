package v1alpha1

const (
	// PolicyLabel holds a CronJob until the CronJobPolicy that its value names chooses it.
	PolicyLabel = "punctual.dev/policy"
	// PolicyRequired is the value of PolicyLabel that any CronJobPolicy satisfies.
	PolicyRequired = "required"

	// TakeOverLabel gives Punctual a CronJob that spec.suspend hides from the
	// built-in controller. Without suspend: true it has no effect.
	//
	// On a Namespace, with the value TakeOverTrue, it gives Punctual all the
	// namespace's CronJobs as they are, for as long as the guard exists.
	TakeOverLabel = "punctual.dev/take-over"
	// TakeOverTrue has Punctual run the CronJob as if it were not suspended.
	TakeOverTrue = "true"
	// TakeOverPaused has Punctual keep the CronJob, suspended.
	TakeOverPaused = "paused"

	// GuardLabel marks the guard, with the value "true": a ValidatingAdmissionPolicy
	// and its binding, which keep the built-in controller out of the namespaces
	// that have TakeOverLabel.
	GuardLabel = "punctual.dev/guard"

	// ModeLabel is on each of Punctual's Leases. Its value is the holder's --mode.
	ModeLabel = "punctual.dev/mode"
	// NamespaceAnnotation gives the --namespace of a Lease's holder.
	NamespaceAnnotation = "punctual.dev/namespace"
	// SelectorAnnotation gives the --cronjob-selector of a Lease's holder.
	SelectorAnnotation = "punctual.dev/cronjob-selector"
)

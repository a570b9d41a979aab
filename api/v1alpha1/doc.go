// Package v1alpha1 defines what Punctual stores in a cluster: the CronJobPolicy
// resource, and the ledger on each CronJob.
//
// Every release reads, whole, what any earlier release stored. The formats here
// therefore only gain fields, and readers ignore fields that they do not know.
//
// +groupName=punctual.dev
package v1alpha1

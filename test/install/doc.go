// Package install tests what an operator installs: the chart, the plain
// manifests, the image, the archives, and a clone. Run `make test-install`.
//
// The API server and the Deployment controller are real, but no kubelet or
// container runtime takes part. The tests unpack the image and run it for each
// Pod, with that Pod's arguments and token. As root they use chroot, the image's
// user and the in-cluster configuration; otherwise, the current user and a kubeconfig.
package install

// Package host is the driver of the host platform: Linux bridges, through netlink.
//
// A session puts each call into a request, and a machine answers it: in this process, or in a copy
// of this program that runs on another host, over SSH.
//
// All work on a network namespace happens on a thread that has entered it, so
// that sockets, /proc/sys/net and the iptables program all see that namespace.
package host

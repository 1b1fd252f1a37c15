// Package host is the driver of the host platform: Linux bridges, through netlink.
//
// All work on a network namespace happens on a thread that has entered it, so
// that sockets, /proc/sys/net and the iptables program all see that namespace.
package host

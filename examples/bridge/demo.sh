#!/bin/sh
# Takes spec.cue from compile to destroy with the plan on PATH. The bridges are
# real, and are in a throwaway network namespace, so this needs no root.
set -eu

if [ "${1:-}" != --inside ]; then
	if ! unshare -Urn sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'; then
		cat >&2 <<-END
			The demo needs Linux with user namespaces. Allow them with whichever of these this machine has:
			  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
			  sudo sysctl kernel.unprivileged_userns_clone=1
			  sudo sysctl user.max_user_namespaces=15000
			In Docker, run with --privileged.
		END
		exit 1
	fi
	exec unshare -Urn "$0" --inside
fi

echo 1 >/proc/sys/net/ipv4/ip_forward
unset PLAN_STATE
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")/spec.cue" "$work"
cd "$work"

step() {
	printf '\n$ %s\n' "$1"
	eval "$1"
}

step 'plan compile spec.cue > plan.json'
step 'plan show plan.json'
step 'plan review plan.json --policy builtin:baseline'
step 'plan exec plan.json'
step 'grep -o "cbr0\|storage" /proc/net/dev'
step 'plan output gateway'
step 'plan compile --live --exit-code spec.cue > /dev/null'
step 'plan compile --op destroy | plan exec -'
step '! grep -o "cbr0\|storage" /proc/net/dev'

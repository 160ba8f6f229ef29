#!/bin/sh
# Runs on an ssh:// target, with this text as $1, what to do about sudo as $2, and as whom commands
# run as $3. It prints a "tracewire:" line for each thing that it needs, and the host sends nothing
# before that.

if [ "$(id -u)" != 0 ] && [ "$2" != never ]; then
	if [ "$2" = ask ] && ! sudo -n true 2>/dev/null; then
		echo "tracewire: password"
		IFS= read -r password
		printf '%s\n' "$password" | sudo -S -p '' -v || exit
		unset password
	fi
	if sudo -n true 2>/dev/null; then
		# shellcheck disable=SC2016 # for the inner shell
		sudo -n sh -c 'eval "$1"' sh "$1" never "$3" $$
		exit
	fi
fi

runs_programs() {
	echo '#!/bin/sh' >"$agent" && chmod 700 "$agent" && "$agent"
}

# With "mount", on a tmpfs that nobody else sees for long.
find_place() {
	for parent in "${TMPDIR:-/tmp}" /dev/shm /run /var/tmp "$HOME" /tmp /dev; do
		place=$parent/.tracewire.$$
		agent=$place/tracewire-agent
		mkdir -m 700 "$place" || continue
		[ "$1" = mount ] && mount -t tmpfs -o mode=700 tracewire "$place" && mounted=1
		runs_programs && return
		remove_place
	done
	return 1
}

remove_place() {
	rm -f "$agent"
	[ "$mounted" ] && umount -l "$place"
	mounted=
	rmdir "$place"
}

mounted=
if ! { find_place plain || find_place mount; } 2>/dev/null; then
	echo "tracewire: nowhere"
	exit 1
fi
trap remove_place EXIT
trap 'exit 1' HUP INT PIPE TERM
echo "tracewire: machine $(uname -m)"
read -r size || exit
head -c "$size" >"$agent" || exit
# The file is gone before the agent starts, so nothing is left however it ends.
exec 3<"$agent"
remove_place
trap - EXIT HUP INT PIPE TERM
[ "$3" = login ] && [ "$4" ] && exec /proc/self/fd/3 --stdio --login "$4"
exec /proc/self/fd/3 --stdio

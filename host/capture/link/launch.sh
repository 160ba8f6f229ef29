#!/bin/sh
# Runs on a target that has a shell, with this text as a format for printf in $1, what to do about
# sudo as $2, and as whom commands run as $3. It prints a "tracewire:" line for each thing that it
# needs, and the host sends nothing before that. On a serial console, $1 is "console".

if [ "$(id -u)" != 0 ] && [ "$2" != never ]; then
	if [ "$2" = ask ] && ! sudo -n true 2>/dev/null; then
		echo "tracewire: password"
		IFS= read -r password
		printf '%s\n' "$password" | sudo -S -p '' -v || exit
		unset password
	fi
	if sudo -n true 2>/dev/null; then
		# shellcheck disable=SC2016 # for the inner shell
		sudo -n sh -c 'eval "$(printf "$1")"' sh "$1" never "$3" $$
		exit
	fi
fi

runs_programs() {
	echo '#!/bin/sh' >"$agent" && chmod 700 "$agent" && "$agent"
}

# With "mount", on a tmpfs that nobody else sees for long.
find_place() {
	for parent in "${TMPDIR:-/tmp}" /data/local/tmp /dev/shm /run /var/tmp "$HOME" /tmp /dev; do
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
	rm -f "$agent" "$agent".*
	[ "$mounted" ] && umount -l "$place"
	mounted=
	rmdir "$place"
}

# Each line is a checksum, a piece's name and its text. Checking them takes seconds on a small CPU.
keep_good_pieces() {
	awk -v letters=' +/=0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz' '
		NF != 3 { next }
		$1 != "good" {
			text = $2 " " $3
			sum = 0
			for (at = length(text); at; at--)
				sum = (sum * 131 + index(letters, substr(text, at, 1))) % 16777213
			if (sum != $1)
				next
		}
		{ print "good", $2, $3 }' "$agent.1" >"$agent.2" && cat "$agent.2" >"$agent.1"
}

with_pieces() {
	awk "{ piece[\$2] = \$3 } END { $1 }" "$agent.1"
}

# The host ends a round with "#", and gives up with "##" or by falling silent.
take_pieces() {
	while sed '/^##*$/q' >>"$agent.1" && grep -qx '#' "$agent.1"; do
		if with_pieces 'for (n = 0; n in piece; n++) print piece[n]' | base64 -d | gunzip >"$agent"; then
			printf 'tracewire: %s\n' copied copied copied
			return
		fi
		keep_good_pieces
		with_pieces 'printf "tracewire: round %d lacks", piece["round"]
			for (n = 0; n < piece["count"] + 0; n++) if (!(n in piece)) printf " %d", n
			print ""'
	done 2>/dev/null
	return 1
}

mounted=
if ! { find_place plain || find_place mount; } 2>/dev/null; then
	echo "tracewire: nowhere"
	exit 1
fi
trap remove_place EXIT
trap 'exit 1' HUP INT PIPE TERM
machine=$(uname -m)
# MIPS has one name for both byte orders. The sixth byte of a program tells which it is.
if [ "$machine" = mips ] && [ "$(head -c 6 /proc/self/exe)" = "$(printf '\177ELF\1\1')" ]; then
	machine=mipsel
fi
echo "tracewire: machine $machine"
if [ "$1" = console ]; then
	link=--console
	take_pieces || exit
else
	link=--stdio
	read -r size || exit
	head -c "$size" >"$agent" || exit
fi
# The file is gone before the agent starts, so nothing is left however it ends.
exec 3<"$agent"
remove_place
trap - EXIT HUP INT PIPE TERM
[ "$3" = login ] && [ "$4" ] && exec /proc/self/fd/3 "$link" --login "$4"
exec /proc/self/fd/3 "$link"

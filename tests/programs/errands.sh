#!/tmp/bin/dash
# A script's usual work: files, links, pipes, children and signals.
trap 'echo caught' USR1
/tmp/bin/mkdir -p 'two words/inner'
cd 'two words' || exit
echo first >file
/tmp/bin/ln -s file link
/tmp/bin/readlink link
/tmp/bin/mv file 'say "when"'
/tmp/bin/cat <<END | /tmp/bin/sort >>sorted
b
a
END
/tmp/bin/cat missing 2>/dev/null
/tmp/bin/chmod 640 sorted
exec 7<sorted
read -r _ <&7
kill -USR1 $$
/tmp/bin/dash -c 'kill -TERM $$' &
wait
cd /tmp || exit
/tmp/bin/rm -r 'two words'
exit 3

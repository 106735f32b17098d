# Defines `round`, which keeps a shell busy with its own arithmetic, patterns and arrays.
function collatz {
	typeset -i n=$1 steps=0
	while ((n > 1)); do
		((n = n % 2 ? 3 * n + 1 : n / 2, steps++))
	done
	list[steps % 16]="word$steps ${list[steps % 7]:0:40}"
}

function round {
	collatz "$1"
	for word in ${list[*]}; do
		case $word in
		*[0-4]) print -r -- "${word//o+([a-z])/-}" ;;
		*) eval "typeset -u upper=${word%%?}" ;;
		esac
	done
}

round 2

# bash completion for profctl, which works out the answer itself: see cli/command/completion.h.
# shellcheck shell=bash

_profctl() {
	# shellcheck disable=SC2034 # _init_completion sets all four
	local cur prev words cword answer line i
	_init_completion -n =:@ || return
	mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)

	case ${answer[0]-} in
	files)
		compopt -o default
		;;
	program)
		for ((i = 1; i < COMP_CWORD; i++)); do
			[[ ${COMP_WORDS[i]} != -- ]] || break
		done
		_command_offset $((i + 1))
		;;
	words)
		cur=${cur#--*=}
		# A name may hold a colon, and bash replaces only what follows that: $2.
		local kept=${cur%"$2"}
		for line in "${answer[@]:1}"; do
			line=${line%%$'\t'*}
			[[ $line != "$cur"* ]] || COMPREPLY+=("${line#"$kept"}")
		done
		;;
	esac
}
complete -F _profctl profctl

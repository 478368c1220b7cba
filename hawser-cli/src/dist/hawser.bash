# shellcheck shell=bash
# Completion for hawser. Source it in bash, or in zsh after 'autoload bashcompinit && bashcompinit'.

# The words come from the command's own help, so they are never out of date.
_hawser() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help words
  if [[ $COMP_CWORD == 1 ]]; then
    words=$("${COMP_WORDS[0]}" --help 2>/dev/null | awk '/^  [a-z]/ {print $1}')
  else
    help=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null)
    words=$(grep -oE -- ' --[a-z-]+=[a-z]+(\|[a-z]+)+' <<<"$help" | awk -F= -v name="$previous" '$1 == " " name {print $2}' | tr '|' ' ')
    [[ -n $words || $word != -* ]] || words=$(grep -oE -- '--[a-z][a-z-]+' <<<"$help" | sort -u)
  fi
  # shellcheck disable=SC2207 # The words have no spaces, and zsh has no mapfile.
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _hawser hawser

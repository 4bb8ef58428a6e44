# Tells $__daylily_program of each command that fails at the prompt. For bash 4.4 and later.
# shellcheck disable=SC2128,SC2178 # PROMPT_COMMAND is a string before bash 5.1, and may be an array since.

__daylily_null=/dev/null

# A command overwrites BASH_COMMAND before its words are expanded, but a group's redirection is expanded sooner. The
# suffix never matches. The call has a line to itself, which is how bash-preexec tells it from a typed command, and `&&`
# keeps the status that it hands on from tripping `set -e` or an ERR trap.
# shellcheck disable=SC2016,SC2089
__daylily_call='{
__daylily_prompt "$_"
} 2>"${__daylily_null%"${__daylily_ran:=$BASH_COMMAND}"x}" && : "$_"'

__daylily_prompt() {
    local status=$? count='\#' entry='\!' ran=${__daylily_ran-} -
    set +aux
    unset __daylily_ran
    count=${count@P} entry=${entry@P}:$HISTCMD
    # The count of commands stands still for an empty line, and for Ctrl-C at the prompt.
    if [[ $count != "${__daylily_count:-$count}" ]]; then
        case $status in
            0 | 130 | 141 | 14[6-9] | 150) __daylily_follow_history "$ran" "$entry" ;;
            *) __daylily_record "$status" "$ran" "$entry" ;;
        esac
    elif [[ $entry != "$__daylily_entry" ]]; then
        __daylily_newest=
    fi
    __daylily_count=$count __daylily_entry=$entry __daylily_status=$status
    [[ $PROMPT_COMMAND == "$__daylily_call"* ]] || __daylily_go_first
    return "$status"
}

# Keeps __daylily_newest, the last simple command that the newest history entry ran, without reading the history.
__daylily_follow_history() {
    if [[ $2 != "$__daylily_entry" ]]; then
        __daylily_newest=$1
    elif [[ $1 != "$__daylily_newest" ]]; then
        __daylily_newest=
    fi
}

__daylily_record() {
    local status=$1 ran=$2 entry=$3 HISTTIMEFORMAT='' listing number line
    [[ :$SHELLOPTS: == *:history:* && -n $__daylily_spool && -n $__daylily_program ]] || return
    # Only the history has the line as typed.
    listing=$(builtin history 1)
    listing=${listing:0:16400}
    listing=${listing#"${listing%%[0-9]*}"}
    number=${listing%%[!0-9]*}
    line=${listing:${#number}+2}
    if [[ -n $line && $line != ' '* ]] && __daylily_was_typed "$status" "$ran" "$entry" "$number" "$line"; then
        __daylily_newest=$ran
        DAYLILY_SPOOL=$__daylily_spool DAYLILY_STATUS=$status DAYLILY_FOLDER=$PWD DAYLILY_COMMAND=$line \
            "$__daylily_program" hook failure </dev/null
    fi
}

# Whether the newest history entry is the line just typed. The history leaves out repeats and hidden lines alike.
__daylily_was_typed() {
    local status=$1 ran=$2 entry=$3 number=$4 line=$5 previous
    [[ $HISTCONTROL != *ignore[sb]* && -z $HISTIGNORE ]] && return 0
    [[ $entry != "$__daylily_entry" && ($number == 1 || $HISTCONTROL != *erasedups*) ]] && return 0
    # A repeat ends in the same command as before, or elsewhere in a chain. A subshell leaves no trace in BASH_COMMAND.
    [[ $ran == "$__daylily_newest" && ($line != '('* || $status == "$__daylily_status") ]] && return 0
    [[ "&& $line &&" == *"&& $ran &&"* ]] && return 0
    # With erasedups, or in an old bash, the numbers tell nothing. In a substitution, `fc` skips this line's own entry.
    previous=$(builtin fc -l -1)
    [[ ${previous%%[!0-9]*} != "$number" ]]
}

# Other hooks change the status, BASH_COMMAND and the history, so this one moves ahead of them once all are loaded.
__daylily_go_first() {
    local hook hooks=("$__daylily_call")
    local -A seen=(["=$__daylily_call"]=1 ["="]=1)
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then
        PROMPT_COMMAND=$__daylily_call$'\n'${PROMPT_COMMAND//"$__daylily_call"/:}
        return
    fi
    # Each element starts with the status, $_ and PIPESTATUS of the typed command. Reading .bashrc again adds repeats.
    for hook in "${PROMPT_COMMAND[@]}"; do
        [[ -n ${seen["=$hook"]} ]] || hooks+=("$hook")
        seen["=$hook"]=1
    done
    PROMPT_COMMAND=("${hooks[@]}")
}

if [[ $- == *i* && ${PROMPT_COMMAND[*]-} != *"$__daylily_call"* ]]; then
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then
        # shellcheck disable=SC2090
        export -n PROMPT_COMMAND
        PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}$__daylily_call
    else
        PROMPT_COMMAND[0]=${PROMPT_COMMAND-}
        PROMPT_COMMAND+=("$__daylily_call")
    fi
fi

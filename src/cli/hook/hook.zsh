# Tells $__daylily_program of each command that fails at the prompt.

__daylily_preexec() {
    builtin emulate -L zsh
    # $3 is what will run, which for a comment is nothing.
    builtin typeset -g __daylily_line=${3:+$1}
}

__daylily_precmd() {
    builtin local -i code=$?
    builtin emulate -L zsh
    builtin local line=$__daylily_line
    # An empty line runs no preexec, and so finds nothing here.
    builtin typeset -g __daylily_line=
    case $code in
        0 | 130 | 141 | 14[6-9] | 150) return 0 ;;
    esac
    [[ -n $line && $line != ' '* ]] || return 0
    DAYLILY_SPOOL=$__daylily_spool DAYLILY_STATUS=$code DAYLILY_FOLDER=$PWD DAYLILY_COMMAND=${line[1,16400]} \
        "$__daylily_program" hook failure </dev/null 2>/dev/null || return 0
}

__daylily_install() {
    builtin emulate -L zsh
    builtin typeset -ga preexec_functions precmd_functions
    preexec_functions=(${preexec_functions:#__daylily_preexec} __daylily_preexec)
    precmd_functions=(${precmd_functions:#__daylily_precmd} __daylily_precmd)
}

__daylily_install
builtin unfunction __daylily_install

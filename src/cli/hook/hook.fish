# Tells $__daylily_program of each command that fails at the prompt. For fish 3.2 and later.

set -g __daylily_generation $status_generation

function __daylily_postexec --on-event fish_postexec
    set -l code $status
    # A comment, `set` or a background job leaves the status of the command before it, and so does a bare `exit`.
    builtin test "$status_generation" = "$__daylily_generation"; and return
    set -g __daylily_generation $status_generation
    builtin contains -- $code 0 130 141 146 147 148 149 150; and return
    string match -qr -- '^( |exit\s*$)' $argv[1]; and return
    builtin test -n "$fish_private_mode"; and return
    # fish reports a missing program on the terminal, wherever standard error points.
    builtin test -x "$__daylily_program"; or return

    set -l line
    string match -qr -- '(?s)^(?<line>.{0,16400})' $argv[1]
    DAYLILY_SPOOL=$__daylily_spool DAYLILY_STATUS=$code DAYLILY_FOLDER=$PWD DAYLILY_COMMAND="$line" \
        $__daylily_program hook failure </dev/null 2>/dev/null
end

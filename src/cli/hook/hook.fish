# Leaves a file in $__daylily_spool for each command that fails at the prompt. For fish 3.2 and later.

set -g __daylily_session $fish_pid-(builtin random 0 999999999)
set -g __daylily_generation $status_generation
# fish has no clock, so the time is that of the boot plus the uptime.
set -g __daylily_boot (string replace -f 'btime ' '' </proc/stat)

function __daylily_postexec --on-event fish_postexec
    set -l code $status
    # A comment, `set` or a background job leaves the status of the command before it, and so does a bare `exit`.
    builtin test "$status_generation" = "$__daylily_generation"; and return
    set -g __daylily_generation $status_generation
    builtin contains -- $code 0 130 141 146 147 148 149 150; and return
    string match -qr -- '^( |exit\s*$)' $argv[1]; and return
    builtin test -n "$fish_private_mode"; and return
    # fish reports a failed redirection on the terminal, wherever standard error points.
    builtin test -d "$__daylily_spool" -a -w "$__daylily_spool"; or return

    set -l line
    string match -qr -- '(?s)^(?<line>.{0,4096})' $argv[1]
    builtin read -l uptime idle </proc/uptime
    set -l now (builtin math -s0 "$__daylily_boot + $uptime")
    set -l name (builtin printf %s-%s-%06d $now $__daylily_session $__daylily_generation)
    builtin printf '%s\0' $code $PWD "$line" 2>/dev/null >$__daylily_spool/$name.shell
end

use serde_json::json;

use super::*;
use crate::mock;

const SERVER: &str = r#"
answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
text() { answer '"result":{"content":[{"type":"text","text":"'"$1"'"}'"$2"']}'; }
while read -r line; do
    id=${line#*\"id\":}; id=${id%%[,\}]*}
    case $line in
    *'"initialize"'*) answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}';;
    *'"cursor"'*) answer '"result":{"tools":[{"name":"die","inputSchema":{"type":"object"}}]}';;
    *tools/list*) answer '"result":{"tools":[{"name":"show","description":"Shows.","inputSchema":{"default":"'$TOKEN'"}}],"nextCursor":"2"}';;
    *'"show"'*) text "$PLAIN $SET $TOKEN ${#TOKEN} ${MAIL_KEY-unset}" ',{"type":"image","data":"AA==","mimeType":"image/png"}';;
    *'"fork"'*) sleep 600 & text $!;;
    *'"hang"'*) ;;
    *'"toil"'*) token=${line#*\"progressToken\":}; token=${token%%[,\}]*}
        for n in $(seq 30); do sleep 0.05
            printf '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%s}}\n' $token $n
        done; text done;;
    *'"die"'*) echo "refused $TOKEN" >&2; exit 1;;
    *tools/call*) answer '"error":{"code":-32602,"message":"no such tool"}';;
    esac
done"#;
const TIMEOUT: Duration = Duration::from_secs(60);

fn open(command: &[&str]) -> Result<Connection> {
    let config = "[mcp.mail]\ncommand = ['x']\nenv = { SET = 'set' }\nsecrets = { TOKEN = { env = 'MAIL_KEY' } }";
    let machine = mock::machine("/".as_ref(), config, &[("MAIL_KEY", "s3same"), ("PLAIN", "plain")]);
    let command = command.iter().map(|word| word.to_string()).collect();
    Connection::open(&McpServer { command, ..machine.config.mcp["mail"].clone() }, &machine, &CancelToken::default())
}

fn call(connection: &Connection, tool: &str) -> Result<Outcome> {
    connection.call(tool, json!({}), TIMEOUT, &CancelToken::default())
}

#[test]
fn tools_are_listed_and_called_and_no_secret_comes_back() {
    let connection = open(&["sh", "-c", SERVER]).unwrap();
    let show = Tool { name: "show".into(), description: "Shows.".into(), parameters: json!({"default": "[redacted]"}) };
    assert_eq!((&connection.tools()[0], connection.tools()[1].name.as_str()), (&show, "die"));
    let outcome = std::thread::scope(|scope| scope.spawn(|| call(&connection, "show")).join().unwrap()).unwrap();
    assert_eq!(
        outcome,
        Outcome { text: "plain set [redacted] 6 unset\n[an image, image/png]".into(), is_error: false }
    );
    assert_eq!(call(&connection, "other").unwrap(), Outcome { text: "no such tool".into(), is_error: true });
}

#[test]
fn a_call_that_is_given_up_leaves_the_connection_usable() {
    let (connection, cancel) = (open(&["sh", "-c", SERVER]).unwrap(), CancelToken::default());
    let error = connection.call("hang", json!({}), Duration::from_millis(20), &cancel).unwrap_err();
    assert_eq!(error.to_string(), "the MCP server sh did not answer within 20ms");
    cancel.cancel();
    assert!(connection.call("hang", json!({}), TIMEOUT, &cancel).unwrap_err().to_string().ends_with("was interrupted"));
    assert!(!call(&connection, "show").unwrap().is_error);
}

#[test]
fn a_failure_quotes_the_last_line() {
    let error = open(&["sh", "-c", "echo one >&2; echo two $TOKEN >&2; echo >&2"]).err().unwrap().to_string();
    assert!(error.contains("did not start") && error.ends_with("it last said: two [redacted]"), "{error}");
    let error = call(&open(&["sh", "-c", SERVER]).unwrap(), "die").unwrap_err().to_string();
    assert_eq!(error, "the MCP server sh ended before it answered; it last said: refused [redacted]");
    let error = open(&["no-such-server"]).err().unwrap().to_string();
    assert!(error.starts_with("could not start the MCP server no-such-server: No such file"), "{error}");
}

#[test]
fn dropping_it_ends_the_servers_children() {
    let connection = open(&["sh", "-c", SERVER]).unwrap();
    let status = format!("/proc/{}/stat", call(&connection, "fork").unwrap().text);
    let is_running = || std::fs::read_to_string(&status).is_ok_and(|status| !status.contains(") Z "));
    assert!(is_running());
    drop(connection);
    while is_running() {
        std::thread::yield_now();
    }
}

#[test]
fn a_tool_that_reports_progress_outlasts_its_patience() {
    let connection = open(&["sh", "-c", SERVER]).unwrap();
    let outcome = connection.call("toil", json!({}), Duration::from_secs(1), &CancelToken::default());
    assert_eq!(outcome.unwrap().text, "done");
}

#[test]
fn a_server_is_asked_to_end_by_closing_its_input_and_then_by_sigterm() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let script = format!("trap 'echo term >> $0; exit' TERM; {SERVER}; echo closed >> $0; sleep 600 & wait");
    drop(open(&["sh", "-c", &script, log.path().to_str().unwrap()]).unwrap());
    assert_eq!(std::fs::read_to_string(log).unwrap(), "closed\nterm\n");
}

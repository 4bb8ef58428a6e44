use super::*;
use crate::mock::{Server, response};

fn fetched(head: &str, body: impl AsRef<[u8]>) -> Result<String> {
    match fetch(&Server::answering([response(head, body)]).url, true, &CancelToken::default())? {
        Fetched::Page { text, .. } => Ok(text),
        redirect => panic!("{redirect:?}"),
    }
}

#[test]
fn html_becomes_text() {
    let html = r#"<!doctype html><title>Tides</title><style>p { color: red }</style><script>if (a<b) "<p>x"</script>
        <h1>Today</h1><div><div title="a > b">High <b>at</b> 6 &amp; 1 < 2<!-- <p>no --></div></div>
        <ul><li>one<li><a href="/two?a=1&amp;b=2"><span>two</span></a></ul>
        <table><tr><th>Port<th>Height<tr><td>Leith<td>5 m</table>"#;
    let text = html::to_text(html, &"https://example.com/tides/".parse().unwrap());
    let lines: Vec<_> = text.lines().filter(|line| !line.is_empty()).collect();
    let link = "[1]: https://example.com/two?a=1&b=2";
    assert_eq!(
        lines,
        ["Tides", "# Today", "High at 6 & 1 < 2", "* one", "* [two][1]", "Port | Height", "Leith | 5 m", link]
    );
}

#[test]
fn a_tag_that_only_starts_like_a_script_or_style_hides_nothing() {
    let html = "<style-guide>one</style-guide> <scripture>two</scripture>";
    assert_eq!(fetched("200 OK\ncontent-type: text/html", html).unwrap().trim(), "one two");
}

#[test]
fn entities_are_decoded_once_and_only_an_href_is_a_link() {
    let html = r##"&amp;lt; <a title=" href=/no" href="/yes?a&amp;amp;">x</a> <a href="#top">y</a>"##;
    let text = html::to_text(html, &"https://example.com".parse().unwrap());
    assert_eq!(text.trim(), "&lt; [x][1] y\n\n[1]: https://example.com/yes?a&amp;");
}

/// A tokenizer that compares each attribute with all earlier ones would take longer than a fetch may.
#[test]
fn a_tag_of_many_attributes_is_read_in_time() {
    let attributes: String = (0..200_000).map(|number| format!(" a{number}")).collect();
    assert_eq!(fetched("200 OK\ncontent-type: text/html", format!("<p{attributes}>end")).unwrap().trim(), "end");
}

#[test]
fn deep_nesting_is_flattened() {
    let html = "<div><b class=a><ul><li><table><tr><td>".repeat(2_000) + "bottom";
    let text = fetched("200 OK\ncontent-type: text/html", html).unwrap();
    assert!(text.trim_end().ends_with("bottom") && text.lines().all(|line| line.len() < 40));
}

#[test]
fn a_page_of_many_parts_is_read_to_its_end() {
    let text = fetched("200 OK\ncontent-type: text/html", "<br>".repeat(100_000) + "bottom").unwrap();
    assert_eq!(text.trim(), "bottom");
}

#[test]
fn lists_quotations_and_code_keep_their_shape() {
    let html = "<ol><li>one<br>more<ul><li><h2>inner</h2></ul><li>two<li></ol>after
        <blockquote>so   he\nsaid<ul><li>this</ul></blockquote><pre>if a:\n\tb\n\n\n  c\x1b</pre>";
    let text = html::to_text(html, &"https://example.com".parse().unwrap());
    let list = "1. one\n  more\n\n  * ## inner\n\n2. two\n\nafter";
    assert_eq!(text, format!("{list}\n\n> so he said\n\n> * this\n\nif a:\n\tb\n\n\n  c\n"));
}

#[test]
fn shape_that_is_made_by_hand_is_kept_too() {
    let html = "one<br><br><br>if a:<br>&nbsp;&nbsp;b<ol><li><h3><img></h3>item</ol>";
    let text = html::to_text(html, &"https://example.com".parse().unwrap());
    assert_eq!(text, "one\n\nif a:\n  b\n\n1. item\n");
}

#[test]
fn text_is_decoded_and_cut_and_anything_else_is_refused() {
    assert_eq!(fetched("200 OK\ncontent-type: text/plain; Charset=\"ISO-8859-1\"", b"caf\xe9").unwrap(), "café");
    assert_eq!(fetched("200 OK\ncontent-type: application/ld+json", "{\"<b>\":1}").unwrap(), "{\"<b>\":1}");
    let long = fetched("200 OK", "x".repeat(3 << 20)).unwrap();
    assert_eq!(long.split_once("\n[The page is cut here").unwrap().0.len(), 2 << 20);
    let error = fetched("200 OK\ncontent-type: application/pdf", "%PDF").unwrap_err();
    assert_eq!(error.to_string(), "the page is application/pdf, and only text can be read");
    assert!(fetched("200 OK", "\0\0").unwrap_err().to_string().contains("binary"));
}

#[test]
fn a_redirect_and_an_error_page_are_returned() {
    let server = Server::answering([response("302 Found\nlocation: /next", ""), response("404 No", "gone")]);
    let fetch = || fetch(&server.url, true, &CancelToken::default()).unwrap();
    assert_eq!(fetch(), Fetched::Redirect(server.url.join("/next").unwrap()));
    assert_eq!(fetch(), Fetched::Page { status: 404, text: "gone".into() });
}

#[test]
fn a_private_address_is_refused_before_any_connection() {
    let server = Server::answering([response("200 OK", "")]);
    for host in ["127.0.0.1", "localhost"] {
        let url = format!("http://{host}:{}", server.url.port().unwrap()).parse().unwrap();
        assert!(fetch(&url, false, &CancelToken::default()).unwrap_err().to_string().contains("private network"));
    }
    assert!(server.requests.try_recv().is_err());
}

#[test]
fn the_connection_goes_to_the_address_that_was_checked() {
    let server = Server::answering([response("200 OK", "")]);
    let url: Url = format!("http://pinned.invalid:{}", server.url.port().unwrap()).parse().unwrap();
    let client = address::pinned_client(&url, &[([127, 0, 0, 1], 0).into()]).unwrap();
    wait_for(&CancelToken::default(), async { client.get(url).send().await }).unwrap().unwrap().unwrap();
    assert!(server.request().headers["host"].starts_with("pinned.invalid:"));
}

//! Sending data off the machine. A destination counts as remote unless it is plainly loopback.

use std::net::IpAddr;
use std::path::Path;

use crate::shell::{Args, Command, SSH_OPTIONS, after_subcommand, is_known, listed, program_name};

const CURL_BODY: &str = "d data data-* json F form form-string T upload-file K config mail-rcpt Q quote expand-*";
const CURL_SENT: &str = "H header A user-agent b cookie e referer u user url url-query oauth2-bearer";
const CURL_DETOUR: &str = "x proxy preproxy socks4 socks4a socks5 socks5-hostname resolve connect-to K config";
const CURL_OTHER: &str = "X request o output output-dir w write-out m max-time connect-timeout retry retry-delay \
    retry-max-time c cookie-jar D dump-header E cert key cacert r range C continue-at max-redirs limit-rate \
    unix-socket abstract-unix-socket noproxy interface local-port proto proto-redir capath cert-type key-type ciphers \
    y speed-time Y speed-limit z time-cond max-filesize keepalive-time trace trace-ascii stderr netrc-file";
const WGET_BODY: &str = "post-data post-file body-data body-file";
const WGET_SENT: &str = "header U user-agent referer user password";
const WGET_OTHER: &str = "method O output-document o output-file P directory-prefix T timeout t tries";
const HTTPIE: &str = "http https xh xhs";

pub fn sends(program: &str, args: &[String]) -> bool {
    match program {
        "curl" => curl(args),
        "wget" => {
            let args = Args::parse(args, &[WGET_BODY, WGET_SENT, WGET_OTHER].join(" "));
            let writes = args.has(WGET_BODY) || args.values("method").any(is_writing);
            (writes || args.carries_output(WGET_SENT)) && (args.has("i input-file") || any_remote(&args.operands))
        }
        _ if listed(HTTPIE, program) => httpie(args, false),
        "ssh" | "autossh" | "mosh" => {
            let (args, rest) = Args::leading(args, SSH_OPTIONS);
            !args.has("G") && rest.first().is_some_and(|host| !is_loopback(host) || args.has("J"))
        }
        "sftp" | "ftp" | "lftp" | "telnet" => {
            let args = Args::parse(args, "b P i o F J c e u");
            args.has("c J") || args.operands.first().is_some_and(|host| !is_loopback(host))
        }
        "nc" | "ncat" | "netcat" => {
            let args = Args::parse(args, "w p s i q x X e c");
            let connects = !args.has("z l listen U unixsock");
            connects && args.operands.first().is_some_and(|host| !is_loopback(host) || args.has("x"))
        }
        "socat" => args.iter().filter_map(|address| address.split_once(':')).any(|(kind, host)| {
            let kind = kind.to_ascii_lowercase();
            listed("tcp* udp* sctp* openssl* ssl socks* proxy*", &kind)
                && !kind.contains("listen")
                && !is_loopback(host)
        }),
        "openssl" => args.windows(2).any(|pair| pair[0] == "-connect" && !is_loopback(&pair[1])),
        "scp" => uploads(&Args::parse(args, "c F i J l o P S").operands),
        "rsync" => {
            let args = Args::parse(args, "e rsh f filter exclude include exclude-from include-from files-from port");
            !args.has("n dry-run") && uploads(&args.operands)
        }
        "aws" => copies_up(args, "s3 cp|mv|sync", "dryrun"),
        "gcloud" => copies_up(args, "storage cp|mv|rsync", "dry-run"),
        "gsutil" | "s3cmd" | "azcopy" => copies_up(args, "cp|copy|mv|sync|rsync", "dry-run"),
        "rclone" => copies_up(args, "copy|copyto|move|moveto|sync|bisync", "n dry-run") || copies_up(args, "rcat", ""),
        "gh" | "glab" => args.split_first().is_some_and(|(verb, rest)| verb == "api" && api_writes(rest)),
        "dig" | "nslookup" | "host" | "ping" => Args::parse(args, "").carries_output(""),
        _ => false,
    }
}

/// Whether it is the command's redirections or input that make it send.
pub fn sends_stream(command: &Command) -> bool {
    let posts_input = |(program, args): (&String, _)| listed(HTTPIE, &program_name(program)) && httpie(args, true);
    command.redirects.iter().any(|redirect| is_remote_device(&redirect.path))
        || command.fed && command.words.split_first().is_some_and(posts_input)
}

/// Whether this is one of the paths through which bash opens a connection, and to another machine.
pub fn is_remote_device(path: &Path) -> bool {
    let address = path.strip_prefix("/dev/tcp").or(path.strip_prefix("/dev/udp"));
    address.is_ok_and(|address| !is_loopback(&address.to_string_lossy()))
}

fn curl(args: &[String]) -> bool {
    let args = Args::parse(args, &[CURL_BODY, CURL_SENT, CURL_DETOUR, CURL_OTHER].join(" "));
    let urls: Vec<_> = args.values("url").chain(args.operands.iter().copied()).collect();
    // With `-G`, literal data is no more than a query in the URL.
    let only_asks = args.has("G get")
        && !args.has("F form T upload-file K config")
        && args.values(CURL_BODY).all(|data| is_known(data) && !data.contains('@'));
    let writes = (args.has(CURL_BODY) && !only_asks)
        || args.values("X request").any(is_writing)
        || args.values("H header url-query").any(|value| value.starts_with('@'));
    // Over a socket, the URL's host is only a header. `--next` starts again without the socket.
    let socket = args.values("unix-socket abstract-unix-socket").last();
    let is_local = socket.is_some_and(|path| !path.is_empty()) && !args.has(": next") || !any_remote(&urls);
    (writes || args.carries_output(CURL_SENT)) && (args.has(CURL_DETOUR) || !is_local)
}

fn httpie(args: &[String], fed: bool) -> bool {
    let args = Args::parse(args, "a auth A auth-type o output p print session timeout verify raw proxy");
    let is_method = |word: &str| listed("GET HEAD OPTIONS POST PUT PATCH DELETE", &word.to_ascii_uppercase());
    let (method, url, items) = match &args.operands[..] {
        [method, url, items @ ..] if is_method(method) => (Some(*method), url, items),
        [url, items @ ..] => (None, url, items),
        [] => return false,
    };
    // `a==b` is a query and `A:b` a header. The other forms are a body.
    let is_body = |item: &&str| {
        let separator = item.find([':', '=', '@']).map_or("", |at| &item[at..]);
        separator.starts_with(['=', '@']) && !separator.starts_with("==") || separator.starts_with(":=")
    };
    let reads_input = fed && !args.has("I ignore-stdin");
    let writes = reads_input || method.is_some_and(is_writing) || args.has("raw") || items.iter().any(is_body);
    let is_local = url.strip_prefix(':').is_some_and(|rest| !rest.starts_with("//")) || is_loopback(url);
    (writes || args.carries_output("a auth")) && !is_local && !args.has("offline")
}

fn api_writes(args: &[String]) -> bool {
    const FIELDS: &str = "f raw-field F field";
    let args = Args::parse(args, "X method f raw-field F field input H header q jq t template hostname");
    let mut fields = args.values(FIELDS);
    if args.has("input") {
        true
    } else if args.operands.first() == Some(&"graphql") {
        let is_hidden_query = |field: &str| field.strip_prefix("query=").is_some_and(|query| !query.contains('{'));
        fields.any(|field| field.contains("mutation") || field.contains("=@") || is_hidden_query(field))
    } else {
        args.values("X method").last().map_or(args.has(FIELDS), is_writing)
    }
}

fn copies_up(args: &[String], subcommand: &str, rehearsal: &str) -> bool {
    let Some(rest) = after_subcommand(args, subcommand.split(' '), |step, word| listed(step, word)) else {
        return false;
    };
    let args = Args::parse(rest, "profile region endpoint-url exclude include acl config x");
    // `rclone rcat` has no source: it copies standard input.
    !args.has(rehearsal) && (uploads(&args.operands) || subcommand == "rcat")
}

/// Whether a copy from the first operand has a remote place after it. A destination that is computed may be one.
fn uploads(operands: &[&str]) -> bool {
    let Some((last, sources)) = operands.split_last().filter(|(_, sources)| !sources.is_empty()) else { return false };
    let is_remote = |place: &str| place.split('/').next().is_some_and(|head| head.contains(':')) && !is_loopback(place);
    let is_download = is_remote(sources[0]);
    // An option that we don't know may leave its value after the destination.
    is_remote(last)
        || !is_download && (sources.iter().any(|place| is_remote(place)) || !is_known(last) && !last.contains('/'))
}

fn is_writing(method: &str) -> bool {
    !listed("GET HEAD OPTIONS", &method.to_ascii_uppercase())
}

fn any_remote(urls: &[&str]) -> bool {
    urls.iter().any(|url| !is_loopback(url))
}

/// Takes a URL, `user@host:path`, `host:port` or a bare host.
fn is_loopback(place: &str) -> bool {
    let scheme = place.split_once("://").filter(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric()));
    if scheme.is_some_and(|(scheme, _)| scheme == "file") {
        return true;
    }
    let authority = scheme.map_or(place, |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or_default();
    let address = authority.rsplit('@').next().unwrap_or_default();
    let host = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None if address == "::1" => Some(address),
        None => address.split(':').next(),
    };
    let host = host.unwrap_or_default().to_ascii_lowercase();
    host == "localhost"
        || host.ends_with(".localhost")
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::Command;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::history::Recent;
use super::lines::LINE_LIMIT;
use super::*;

const ALL: usize = usize::MAX;

/// Lines of `SECOND VERB TEXT`.
struct Plain;

fn fields(line: &[u8]) -> Option<(Option<Timestamp>, &str, &str)> {
    let mut fields = str::from_utf8(line).ok()?.trim_end().splitn(3, ' ');
    Some((Timestamp::from_second(fields.next()?.parse().ok()?).ok(), fields.next()?, fields.next().unwrap_or("")))
}

impl Format for Plain {
    fn record(&self, line: &[u8]) -> Option<Record> {
        let (at, verb, text) = fields(line)?;
        let working =
            |kind| Record { at, turn: Turn::Working, said: text.split('|').map(|t| (kind, t.into())).collect() };
        Some(match verb {
            "say" => working(Kind::Reply),
            "run" => working(Kind::Command),
            "ask" => Record::prompt(at, None, text.into()),
            "open" => Record::silent(at, Turn::Opened(Origin::Person)),
            "queue" => Record::silent(at, Turn::Opened(Origin::Machine)),
            "end" => Record::silent(at, Turn::Ended),
            _ => return None,
        })
    }

    fn usage(&self, line: &[u8]) -> Option<Usage> {
        let (at, _, text) = fields(line).filter(|(_, verb, _)| *verb == "cost")?;
        let (response, tokens) = text.split_once(' ')?;
        Some(Usage { at, response: Some(response.into()), fresh: tokens.parse().ok()?, cache_reads: 10 })
    }
}

/// A transcript, with a reader's place in it.
struct Log {
    folder: TempDir,
    path: PathBuf,
    cursor: Cursor,
}

impl Log {
    fn new(bytes: impl AsRef<[u8]>) -> Log {
        let folder = TempDir::new().unwrap();
        let log = Log { path: folder.path().join("log"), folder, cursor: Cursor::default() };
        log.replace(bytes);
        log
    }

    fn replace(&self, bytes: impl AsRef<[u8]>) {
        fs::write(&self.path, bytes).unwrap();
    }

    fn append(&self, bytes: impl AsRef<[u8]>) {
        OpenOptions::new().append(true).open(&self.path).unwrap().write_all(bytes.as_ref()).unwrap();
    }

    fn recent(&mut self, want: usize) -> Recent {
        let recent = since(&Plain, &self.path, &self.cursor, want).unwrap();
        self.cursor = serde_json::from_str(&serde_json::to_string(&recent.cursor).unwrap()).unwrap();
        recent
    }

    fn news(&mut self) -> Vec<String> {
        let recent = self.recent(ALL);
        assert_eq!((recent.omitted, recent.omitted_more), (0, false));
        texts(recent.entries)
    }
}

fn texts(entries: Vec<Entry>) -> Vec<String> {
    entries.into_iter().map(|entry| entry.text).collect()
}

#[test]
fn a_half_written_line_waits() {
    let mut log = Log::new("1 say one\n2 say tw");
    assert_eq!(log.news(), ["one"]);
    assert!(log.news().is_empty());
    log.append("o\n");
    assert_eq!(log.news(), ["two"]);
}

#[test]
fn a_bad_line_costs_only_itself() {
    let huge = format!("2 say {}", "2 say x ".repeat(LINE_LIMIT as usize / 3));
    for bad in [b"2 unknown x".as_slice(), b"", b"\0\0", b"2 say \xff", huge.as_bytes()] {
        let mut log = Log::new([b"1 say one\r\n1 cost a 4\n", bad].concat());
        let mut meter = Meter::default();
        assert_eq!(log.news(), ["one"]);
        assert_eq!(meter.read(&Plain, &log.path).unwrap(), 5);
        log.append("\n3 say two\n3 cost b 6\n");
        assert_eq!(log.news(), ["two"]);
        assert_eq!(meter.read(&Plain, &log.path).unwrap(), 7);
        assert_eq!(texts(page(&Plain, &log.path, None, ALL).unwrap().entries), ["one", "two"]);
    }
}

#[test]
fn the_newest_are_returned_and_the_rest_counted() {
    let mut log = Log::new("1 say one\n2 say two\n3 say three|four\n");
    let recent = log.recent(5);
    assert_eq!((recent.omitted, recent.omitted_more), (2, false));
    assert_eq!(texts(recent.entries), ["three", "four"]);
    assert!(log.news().is_empty());

    log.append("4 say again\n".repeat(50_000));
    let recent = log.recent(5);
    assert!(recent.omitted_more && (1..50_000).contains(&recent.omitted));
}

#[test]
fn paging_gets_past_a_gap_longer_than_the_scan_limit() {
    let mut log = Log::new("1 say one\n");
    OpenOptions::new().write(true).open(&log.path).unwrap().set_len(SCAN_LIMIT + 3 * LINE_LIMIT).unwrap();
    log.append("\n2 say two\n");
    assert!(log.recent(ALL).omitted_more);
    let last = page(&Plain, &log.path, None, ALL).unwrap();
    let first = page(&Plain, &log.path, last.earlier, ALL).unwrap();
    assert_eq!([texts(first.entries), texts(last.entries)], [["one"], ["two"]]);
    assert_eq!(first.earlier, None);
}

#[test]
fn a_replaced_file_repeats_nothing_and_hides_nothing() {
    for (replacement, expected) in [
        ("1 say one\n", vec![]),
        ("1 say one\n3 say new\n", vec!["new"]),
        ("3 say one\n4 say two\n", vec!["one", "two"]),
        ("0 header\n1 say one\n2 say two\n2 say same second\n", vec!["same second"]),
        ("3 say new\n1 ask typed long ago\n4 say newer\n", vec!["new", "newer"]),
    ] {
        let mut log = Log::new("1 say one\n2 say two\n");
        log.news();
        log.path = log.folder.path().join("moved");
        log.replace(replacement);
        assert_eq!(log.news(), expected, "{replacement}");
        log.append("9 say later\n");
        assert_eq!(log.news(), ["later"]);
    }
}

#[test]
fn a_rewrite_seen_halfway_repeats_nothing() {
    let lines = ["1 say one\n1 cost a 9\n", "2 say two\n2 cost b 9\n"];
    let (mut log, mut meter) = (Log::new(lines.concat()), Meter::default());
    assert_eq!((log.news().len(), meter.read(&Plain, &log.path).unwrap()), (2, 20));
    log.replace("");
    for line in ["", lines[0], lines[1]] {
        log.append(line);
        assert_eq!((log.news().len(), meter.read(&Plain, &log.path).unwrap()), (0, 0));
    }
    log.append("3 say three\n3 cost c 9\n");
    assert_eq!((log.news().len(), meter.read(&Plain, &log.path).unwrap()), (1, 10));
}

#[test]
fn a_clock_set_back_hides_nothing() {
    let mut log = Log::new("9 say one\n");
    log.news();
    log.append("1 say two\n");
    assert_eq!(log.news(), ["two"]);
}

#[test]
fn what_is_not_a_file_is_an_error() {
    let log = Log::new("");
    let error = || since(&Plain, &log.path, &log.cursor, ALL).unwrap_err().kind();
    fs::remove_file(&log.path).unwrap();
    assert_eq!(error(), ErrorKind::NotFound);
    assert_eq!(Meter::default().read(&Plain, &log.path).unwrap_err().kind(), ErrorKind::NotFound);
    assert!(Command::new("mkfifo").arg(&log.path).status().unwrap().success());
    assert_eq!(error(), ErrorKind::InvalidInput);
}

#[test]
fn text_is_masked_and_then_cut() {
    let key = format!("ghp_{}", "aB3".repeat(12));
    let mut log =
        Log::new(format!("1 say {}\n2 run {}\t {key} {}\n", "é".repeat(20_000), "x".repeat(70), "y".repeat(179)));
    let news = log.news();
    assert!(news[0].chars().count() <= 16_000 && news[0].contains("é… [4032 chars left out] …é"));
    assert!(news[1].chars().count() <= 200 && news[1].contains("x [masked] y"));
}

#[test]
fn a_meter_charges_each_response_once() {
    let log = Log::new("1 cost old 99\n2 cost a");
    let mut meter = Meter::at_end(&log.path, Timestamp::UNIX_EPOCH);
    log.append(" 9\n2 cost a 9\n");
    assert_eq!(meter.read(&Plain, &log.path).unwrap(), 10);
    log.append("3 cost b 4\n3 cost a 11\n");
    assert_eq!(meter.read(&Plain, &log.path).unwrap(), 5 + 2);
}

#[test]
fn a_meter_leaves_out_what_was_spent_earlier_and_written_late() {
    let log = Log::new("1 cost old 99\n");
    let mut meter = Meter::at_end(&log.path, Timestamp::from_second(3).unwrap());
    log.append("2 cost late 7000\n3 cost a 9\n");
    assert_eq!(meter.read(&Plain, &log.path).unwrap(), 10);
}

#[test]
fn a_prompt_takes_the_origin_of_the_turn_it_opens() {
    use Origin::{Machine, Person};
    let mut log = Log::new("1 queue\n1 ask queued\n2 ask steer\n3 end\n4 open\n4 ask synapse: wake w\n5 open\n");
    let from = |offset| origins(&Plain, &log.path, offset).unwrap();
    assert_eq!(from(0), [Machine, Person, Machine, Person]);
    assert_eq!(from("1 queue\n".len() as u64), from(0));
    assert_eq!(from(u64::MAX), []);
    assert_eq!(log.news(), ["steer"]);
}

#[test]
fn a_turn_has_ended_until_another_begins() {
    let log = Log::new("1 open\n2 end\n3 header\n4 ope");
    assert_eq!(turn_ended(&Plain, &log.path).unwrap(), Timestamp::from_second(2).ok());
    log.append("n\n");
    assert_eq!(turn_ended(&Plain, &log.path).unwrap(), None);
}

#[test]
fn a_mention_is_found_across_reads() {
    let offset = (32 << 10) - 3;
    let log = Log::new(format!("{}w_1234 ", " ".repeat(offset as usize)));
    let found = [0, offset, offset + 1, u64::MAX].map(|from| mentions(&log.path, from, "w_1234").unwrap());
    assert_eq!(found, [true, true, false, false]);
}

#[test]
fn only_an_unread_conversation_is_not_understood() {
    let (reply, many) = ("{\"role\":\"assistant\"}\n", "1 new\n".repeat(300));
    for (text, expected) in
        [("", true), ("1 header\n", true), (reply, false), (&many, false), (&format!("1 say hi\n{reply}"), true)]
    {
        assert_eq!(understood(&Plain, &Log::new(text).path).unwrap(), expected, "{text}");
    }
}

/// Random lines, some longer than one read, and the entries that they hold.
fn transcript() -> impl Strategy<Value = (String, Vec<String>)> {
    let width = prop_oneof![12 => 0..20usize, 1 => 30_000..70_000usize];
    prop::collection::vec((0..7u8, width, 0..4i64, any::<bool>()), 0..30).prop_map(|lines| {
        let (mut text, mut entries) = (String::new(), Vec::new());
        for (index, (shape, width, second, crlf)) in lines.into_iter().enumerate() {
            let word = format!("é{index}");
            let (line, said) = match shape {
                0 => (format!("say {word}{}", " ".repeat(width)), vec![word]),
                1 => (format!("say {word}|ok|ok"), vec![word, "ok".into(), "ok".into()]),
                2 => (format!("open\n0 ask {word}"), vec![word]),
                3 => ("queue\n0 header\n0 ask queued".into(), vec![]),
                4 | 5 => (format!("cost r{} {width}", index / 4), vec![]),
                _ => ("x".repeat(width), vec![]),
            };
            text += &format!("{second} {line}{}", if crlf { "\r\n" } else { "\n" });
            entries.extend(said);
        }
        (text, entries)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn reading_in_steps_equals_reading_at_once(
        (text, expected) in transcript(),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..20),
    ) {
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(text.len() + 1)).chain([0, text.len()]).collect();
        cuts.sort_unstable();
        let (mut log, mut meter) = (Log::new(""), Meter::default());
        let (mut entries, mut tokens) = (Vec::new(), 0);
        for cut in cuts.windows(2) {
            log.append(&text.as_bytes()[cut[0]..cut[1]]);
            entries.extend(log.news());
            tokens += meter.read(&Plain, &log.path).unwrap();
        }
        prop_assert_eq!(&entries, &expected);
        prop_assert_eq!(Log::new(&text).news(), expected);
        prop_assert_eq!(Meter::default().read(&Plain, &log.path).unwrap(), tokens);
    }

    #[test]
    fn paging_back_yields_every_entry_once((text, expected) in transcript(), want in 0..20usize) {
        let log = Log::new(text);
        let (mut entries, mut before) = (Vec::new(), None);
        loop {
            let page = page(&Plain, &log.path, before, want).unwrap();
            prop_assert_eq!(page.entries.is_empty(), expected.is_empty());
            prop_assert!(page.entries.len() == 1 || page.entries.iter().map(|entry| entry.text.chars().count()).sum::<usize>() <= want);
            entries.splice(..0, texts(page.entries));
            before = page.earlier;
            if before.is_none() {
                break;
            }
        }
        prop_assert_eq!(entries, expected);
    }
}

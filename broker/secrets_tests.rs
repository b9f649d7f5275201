use std::borrow::Cow;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::mask;

/// Credentials are put together at run time, so that no scanner finds one in the source.
fn random(length: usize) -> String {
    "aB3xK9mQ7zR2".chars().cycle().take(length).collect()
}

fn fence(edge: &str) -> String {
    format!("-----{edge} RSA {} KEY-----", "PRIVATE")
}

#[test]
fn keys_are_masked_by_their_shape() {
    let prefixes =
        "sk- sk-ant-api03- sk-proj- sk_live_ rk_test_ whsec_ ghp_ gho_ github_pat_ glpat- xoxb- AIza npm_ pypi- hf_";
    let mut keys: Vec<String> = prefixes.split(' ').map(|prefix| format!("{prefix}{}", random(44))).collect();
    keys.extend(["AKIA", "ASIA"].map(|prefix| format!("{prefix}{}", random(16).to_uppercase())));
    keys.push(format!("{}/{}", random(19), random(20)));
    keys.push(format!("eyJ{0}.eyJ{0}.{0}", random(20)));
    keys.push(format!("syn_{}", "0f".repeat(24)));
    for key in keys {
        assert_eq!(mask(&format!("use «{key}», then {key}.")), "use «[masked]», then [masked].", "{key}");
    }
}

#[test]
fn secrets_are_masked_by_their_place() {
    let anywhere = [
        "postgres://app:§@db.example/x",
        "redis://:§@cache",
        "curl -H 'Authorization: Bearer §' x",
        r#"{"authorization": "Basic §"}"#,
        "curl -s -u me:§ https://example.com",
        "curl x \\\n  --user 'me:§'",
        "export OPENAI_API_KEY=§ && run",
        "the token DB_PASS=§",
        r#"{"password": "§", "user": "me"}"#,
        r#"{\"client_secret\":\"§\"}"#,
        "apiKey: '§'",
        "db:\n  password: §\n  port: 1",
        "Server=x;Password=§;Port=1",
        "login --token=§ --verbose",
        "login --password §",
    ];
    let when_random = ["login --token § -v", "Bearer §", "https://x/?access_token=§&a=1", "f(api_key=§)", "secret = §"];
    let cases = anywhere.iter().map(|text| (text, "swordfish".to_owned()));
    for (text, secret) in cases.chain(anywhere.iter().chain(&when_random).map(|text| (text, random(24)))) {
        assert_eq!(mask(&text.replace('§', &secret)), text.replace('§', "[masked]"));
    }
    assert_eq!(mask(&format!("a\\nsk-{}", random(24))), "a\\n[masked]");
    assert_eq!(mask(&format!("amqp://me:{}@host", "p@ss")), "amqp://me:[masked]@host");
}

#[test]
fn private_keys_are_masked_whole_or_cut_off() {
    let (begin, end, row) = (fence("BEGIN"), fence("END"), random(64));
    for key in [
        format!("{begin}\n{row}\n{row}\nAb==\n{end}"),
        format!("{begin}\\n{row}\\nAb\\n{end}"),
        format!("{begin}\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,0F\r\n\r\n{row}\r\n{end}"),
        format!("{begin}\n  2\t{row}\n  3\t{row}\n  4\t{end}"),
        format!("{begin} {row} {row} Ab {end}"),
        format!("{begin}\n{row}\n{}", random(20)),
        format!("{row}\n{row}\nAb==\n{end}"),
    ] {
        assert_eq!(mask(&format!("Here: {key}\nKeep it safe.")), "Here: [masked]\nKeep it safe.", "{key}");
    }
}

#[test]
fn code_and_prose_are_left_alone() {
    let header_check = format!("if pem.starts_with(\"{}\") {{ parse(pem) }}", fence("BEGIN"));
    for text in [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "id 01a2d6f6-a3cd-7ec1-947a-355ad7f8aa47",
        "the task-runner-for-background-jobs-v2 and .sk-folding-cube-spinner-wrapper",
        "token = next_token()",
        "max_tokens=4096 MAX_TOKEN=4096",
        "let token = self.tokens[0]; if token == other {}",
        "struct Login { password: String, token: Option<Token>, api_key: &str }",
        "password: string",
        "connect(password=password, api_key=settings.api_key)",
        "token::Kind::Identifier2024",
        r#"token = "identifier""#,
        "API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=<yours> PASSWORD=",
        r#"password: "{{ vault_password }}""#,
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/key.json",
        "Pass --token to log in. The password: it must be long. Basic authentication, or a bearer token.",
        "http://localhost:8080/a@b ssh://git@example.com:22/x postgres://me:$PASS@db",
        "docker run -u 1000:1000 image",
        "src/main/java/Components/HeaderViewModel",
        &header_check,
    ] {
        assert!(matches!(mask(text), Cow::Borrowed(_)), "{text} became {}", mask(text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_key_is_masked_among_any_fragments(
        parts in prop::collection::vec(
            prop::sample::select(vec![
                "password", "TOKEN", "--secret", "=", ":", " ", "\"", "'", "\\", "\n", "é", "𝄞", "://", "@", "curl -u ", ")", "x1",
            ]),
            0..24,
        ),
    ) {
        let (noise, key) = (parts.concat(), random(36));
        let text = format!("{noise} ghp_{key} {noise}");
        prop_assert!(!mask(&text).contains(&key));
    }
}

use std::borrow::Cow;
use std::time::{Duration, Instant};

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
    let prefixes = "sk- sk-ant-api03- sk-proj- sk_live_ rk_test_ whsec_ ghp_ gho_ github_pat_ glpat- xoxb- AIza npm_ pypi- hf_ \
        hvs. AGE-SECRET-KEY-1 dckr_pat_ discord.com/api/webhooks/123/";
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
        "password: `§`, then",
        "API_KEY=`§`",
        "- `DB_PASSWORD`: `§`",
        "**Password:** §",
        "**Password**: §",
        "API_KEY_PROD=§",
        "SECRET_KEY_2=§",
        r#"api_key: str = "§""#,
        r#"api_key: str | None = "§""#,
        r#"def f(api_key: str="§"):"#,
        r#"const API_KEY: &str = "§";"#,
        r#"static API_KEY: &'static str = "§";"#,
        r#"const apiKey: string = "§";"#,
        r#"var apiKey string = "§""#,
        r#"char password[] = "§";"#,
        "DB_PASSWORD=§; run",
        r"\u001b[31mAPI_KEY\u001b[0m=\u001b[32m§\u001b[0m",
        "it's password: '§' now",
        "mysql -u root -p§ app",
        "mysqldump -h db \\\n  -p'§' app",
        "sshpass -p § ssh -p 22 host",
        "docker login -u me -p § ghcr.io",
        "redis-cli -h cache -a § ping",
        "machine h login me password §",
        "+machine h\n+  login me\n+  password §\n",
        "machine api.example.com password § login me",
        "db.example:5432:app:me:§\n*:*:*:postgres:§\n",
        "echo 'localhost:5432:*:me:§' >> ~/.pgpass",
    ];
    let when_random = [
        "login --token § -v",
        "Bearer §",
        "https://x/?access_token=§&a=1",
        "f(api_key=§)",
        "secret = §",
        "OPENAI_KEY=§",
        "SUPABASE_SERVICE_ROLE_KEY=§ run",
        "stripeKey: '§'",
        "API_KEY_FOR_BILLING=§",
        "GITHUB_TOKEN_CI: §",
        r#"const STRIPE_KEY: &str = "§";"#,
        "| `API_KEY` | `§` |",
        "The password is `§`.",
        "https://§@github.com/x.git",
        "Cookie: session=§",
        "curl -H 'cookie: sid=§' x",
    ];
    let cases = anywhere.iter().map(|text| (text, "swordfish".to_owned()));
    for (text, secret) in cases.chain(anywhere.iter().chain(&when_random).map(|text| (text, random(24)))) {
        assert_eq!(mask(&text.replace('§', &secret)), text.replace('§', "[masked]"));
    }
    assert_eq!(mask(&format!("a\\nsk-{}", random(24))), "a\\n[masked]");
    assert_eq!(mask(&format!("amqp://me:{}@host", "p@ss")), "amqp://me:[masked]@host");
}

#[test]
fn a_value_is_masked_with_its_punctuation() {
    for (text, values) in [
        ("DB_PASSWORD=§ run", &["ab&R", "-R", "--R", "abc;R", "a,b=R", "&R", "(R", "ab&cd", "/R"][..]),
        ("password: §\n", &["ab&R", "-R", "abc;R"]),
        ("APP_KEY=§", &["base64:R=", "ab&R", "0f3a9c1be47d2058a6b3c9d1e0f47a25"]),
        ("postgres://app:§@db/x", &["ab/R", "/R", "1a/b/R"]),
        ("Cookie: theme=§\n", &["dark; session=R"]),
    ] {
        for value in values {
            let secret = value.replace('R', &random(36));
            assert_eq!(mask(&text.replace('§', &secret)), text.replace('§', "[masked]"), "{value}");
        }
    }
}

#[test]
fn colour_hides_nothing() {
    for (text, masked) in [
        ("\x1b[32msk-ant-api03-§\x1b[0m", "[masked]"),
        ("\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K§", "[masked]"),
        ("\x1b[01;31m\x1b[KAPI_KEY\x1b[m\x1b[K=§", "API_KEY=[masked]"),
        ("\x1b[1G\x1b(Bghp_§", "[masked]"),
        ("gh\x1b[\x1b[0m0mp_§", "[masked]"),
        (r"\033[32mghp_§\033[0m", r"\033[32m[masked]\033[0m"),
    ] {
        assert_eq!(mask(&text.replace('§', &random(36))), masked, "{text:?}");
    }
}

#[test]
fn repeated_shapes_take_linear_time() {
    for shape in
        ["TOKEN=a;", "A_KEY", "A_KEY=a&", "token:a&", "mysql sshpass -p x ", "://ab:c/", "cookie:a=b;", "\x1b["]
    {
        let start = Instant::now();
        mask(&shape.repeat(100_000 / shape.len()));
        assert!(start.elapsed() < Duration::from_secs(20), "{shape}");
    }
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
        "SORT_KEY=created_at STORAGE_KEY='userPreferencesStorageV2' CACHE_KEY=3f786850e387550fdab836ed7e6dc881",
        "TOKEN_URL=https://example.com/3f786850e387550fdab836ed/token PASSWORD_MIN_LENGTH=12 SECRET_NAME=app-db-2024",
        r#"API_KEY_HEADER = "X-Api-Key"; tokenId: "3f786850e387550fdab836ed7e6dc881"; MAX_TOKEN=-100"#,
        r#"{"key": "3f786850e387550fdab836ed7e6dc881", "publicKey": "3f786850e387550fdab836ed7e6dc881"}"#,
        "api_key: str = settings.api_key\ntoken: Optional[str] = None\nlet password: String = read();",
        "`token`: `Option<Token>`, password: `String`, and `API_KEY=` or `TOKEN=` is empty",
        "**Password:** must be long. **Token:** expires hourly",
        "login --password -stdin ${TOKEN:-$OTHER_TOKEN_2024} ?password=&user=bob1",
        "http://localhost:3000/img/logo@2x.png http://localhost:$PORT/a@b http://[::1]:80/a@b file://C:/a@b",
        "https://firstname.lastname@example.com/x.git",
        "mysql -u root -p app; mysql -P3306 -p$PASS; docker run --name mysql -p3306:3306 x; find /var/lib/mysql -print",
        "Run docker login with the -p flag, or sshpass -f file ssh -p 2222 host",
        "Cookie: theme=dark; lang=en\nCookie: session=${SESSION_2024_ID}\ncookie: String",
        "On the machine you login with password auth, the default login and password work.",
        "src/a.rs:1234:5:error:x lib.rs:1234:std::io 2001:4860:abcd:ef01:1:2:3:4 00:11:22:33:44:55",
        "hvs.compute_the_contrast_sensitivity()",
        r"printf '\033[32mok\033[0m'",
        r#"pw = input("Password: "); check(pw, "admin")"#,
        "def unix_getpass(prompt='Password: ', stream=None):",
        r#"print("Invalid password: " + reason + " for " + user)"#,
        r#"fetch(url, { credentials: "include" }) USE_AUTH=yes"#,
        "private_key: Ed25519PrivateKey, password: Utf8String",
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
                "`", "&", ";", "-", "_KEY", "\x1b[0m", "mysql -p", "/",
            ]),
            0..24,
        ),
    ) {
        let (noise, key) = (parts.concat(), random(36));
        let text = format!("{noise} ghp_{key} {noise}");
        prop_assert!(!mask(&text).contains(&key));
    }
}

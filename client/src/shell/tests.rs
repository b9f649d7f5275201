use super::*;

fn walked(line: &str) -> Walk {
    walk(line, Path::new("/repo"), &[("HOME", "/home/dev")])
}

#[test]
fn lines_become_the_commands_that_they_run() {
    let cases: &[(&str, &[&str])] = &[
        ("a 1 && b '2 3' | c; d &", &["a,1", "b,2 3", "c", "d"]),
        ("a $(b) \"x `c`\"", &["b", "c", "a,\u{FDD1},x \u{FDD1}"]),
        ("x='1 2'; a $x \"$x\" $y ''", &["a,1,2,1 2,\u{FDD0},"]),
        ("x=1; (x=2); x=3 a; b $x", &["a", "b,1"]),
        ("a ~ ~/x '~' k=~/y", &["a,/home/dev,/home/dev/x,~,k=/home/dev/y"]),
        (r"a $'\x41\102\n' \$b # c", &["a,AB\n,$b"]),
        ("case $x in (a|b) c;; d) e;& *) f\nesac; g", &["c", "e", "f", "g"]),
        ("a $(case x in y) b;; esac)", &["b", "a,\u{FDD1}"]),
        ("[[ $x =~ ^(a|b)$ && 1 < 2 ]] && c", &["c"]),
        ("((x = (1 << 2) > y)); a $((z << 1))\nb", &["a,\u{FDD0}", "b"]),
        ("((a); b)", &["a", "b"]),
        ("f() { a; }; function g { b; }", &["a", "b"]),
        ("a <<X <<-'Y'\n$(b)\nX\n\t$(c)\n\tY\nd", &["b", "a", "d"]),
        (
            "a x{1,2}{,y} {b,c}/\"d e\" '{f,g}' {h\\,i} {} {1..2}",
            &["a,x1,x1y,x2,x2y,b/d e,c/d e,{f,g},{h,i},{},{1..2}"],
        ),
        ("for x in 1 '2 3'; do a \"$x\"; done; b", &["for,x,in,1,2 3", "a,1", "a,2 3", "b"]),
        ("for x in 1 2; do while a; do b; done; c $x; done", &["for,x,in,1,2", "a", "b", "c,1", "a", "b", "c,2"]),
        ("x=1; for x; do a $x; done", &["for,x", "a,\u{FDD0}"]),
        ("sudo -u x nice -n 1 a -b", &["sudo,-u,x,nice,-n,1,a,-b", "nice,-n,1,a,-b", "a,-b"]),
    ];
    for (line, expected) in cases {
        let walk = walked(line);
        let found: Vec<_> = walk.commands.iter().map(|command| command.words.join(",")).collect();
        assert_eq!(found, *expected, "{line}");
        assert!(!walk.partial, "{line}");
    }
}

#[test]
fn redirections_are_resolved_from_the_folder_of_the_moment() {
    let walk = walked("cd src; (cd /tmp; a >x 2>&1); { b <../y; } &>>~/z; ((n > 1))");
    let redirects = walk.commands.iter().flat_map(|command| &command.redirects);
    let found: Vec<_> = redirects.map(|redirect| (redirect.path.to_str().unwrap(), redirect.writes)).collect();
    assert_eq!(found, [("/tmp/x", true), ("/repo/y", false), ("/home/dev/z", true)]);
}

#[test]
fn a_wrapper_does_not_own_the_words_of_its_command() {
    assert_eq!(walked("flock -n lock rm x").commands[0].own_arguments(), ["-n", "lock"]);
}

#[test]
fn malformed_lines_are_partial() {
    for line in ["a 'b", "a \"b", "a $(b", "a `b", "a ${b", "a )", "{ a", "[[ a", "sh -c \"a 'b\""] {
        assert!(walked(line).partial, "{line}");
    }
}

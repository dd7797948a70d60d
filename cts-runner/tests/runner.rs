//! Runs the runner against `stand-in.sh`, which behaves like `deqp-vk`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A folder with a stand-in suite and a driver manifest.
struct Suite(TempDir);

struct Outcome {
    status: i32,
    text: String,
}

impl Outcome {
    #[track_caller]
    fn expect(&self, status: i32, words: &str) -> &Self {
        assert!(self.status == status && self.text.contains(words), "status {}:\n{}", self.status, self.text);
        self
    }
}

impl Suite {
    fn new(cases: &str) -> Self {
        let suite = Self(tempfile::tempdir().unwrap());
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stand-in.sh");
        std::os::unix::fs::symlink(script, suite.path("deqp-vk")).unwrap();
        suite.write("cases.txt", cases.split(' ').map(|case| format!("dEQP-VK.{case}\n")).collect::<String>());
        suite.write("driver.json", r#"{"ICD": {"library_path": "libdriver.so"}}"#);
        suite
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cts-runner"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env("DEQP_VK", "deqp-vk");
        command
    }

    fn call(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Outcome { status: output.status.code().unwrap(), text }
    }

    fn run(&self, arguments: &str) -> Outcome {
        self.call(&format!("run --driver driver.json -j1 {arguments}"))
    }

    fn list(&self, arguments: &str) -> Vec<String> {
        self.call(&format!("list {arguments}"))
            .expect(0, "")
            .text
            .lines()
            .map(|line| line.replace("dEQP-VK.", ""))
            .collect()
    }

    /// The statuses in `results.csv`.
    fn statuses(&self) -> String {
        let results = self.read("cts-results/results.csv");
        results.lines().map(|line| line.split(',').nth(1).unwrap()).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn each_top_level_group_gets_one_process_and_one_row() {
    let suite = Suite::new("api.a api.noisy api.unsupported draw.a");
    let outcome = suite.run("");
    outcome.expect(0, "4 cases on stand-in");
    assert_eq!(suite.statuses(), "Pass Pass Skip Pass");
    assert_eq!(suite.read("starts.txt"), "dEQP-VK.api.a dEQP-VK.api.noisy dEQP-VK.api.unsupported\ndEQP-VK.draw.a\n");
    let row = outcome.text.lines().find(|line| line.starts_with("api")).unwrap();
    assert_eq!(row.split_whitespace().take(4).collect::<Vec<_>>(), ["api", "2", "1", "0"]);
}

#[test]
fn a_crash_or_a_timeout_costs_one_case() {
    let suite = Suite::new("g.a g.crash g.d g.early_crash g.f g.hang g.i");
    suite.run("--timeout 3 --no-retry").expect(1, "Regressions");
    assert_eq!(suite.statuses(), "Pass Crash Pass Crash Pass Timeout Pass");
}

#[test]
fn a_process_that_gives_up_at_once_is_quoted() {
    Suite::new("a.pass b.refused").run("").expect(1, "at once: FATAL ERROR: no data");
}

#[test]
fn the_users_arguments_replace_the_runners() {
    Suite::new("g.a")
        .run("-- --deqp-log-images=enable --deqp-log-flush=enable --deqp-shadercache=enable")
        .expect(0, "");
}

#[test]
fn parallel_jobs_run_each_case_once() {
    let suite = Suite::new(&(0..40).map(|n| format!("g{}.c{n}", n % 2)).collect::<Vec<_>>().join(" "));
    suite.call("run --driver driver.json -j3").expect(0, "");
    assert_eq!(suite.statuses(), ["Pass"; 40].join(" "));
    assert_eq!(suite.read("starts.txt").split_whitespace().count(), 40);
}

#[test]
fn a_failure_comes_with_a_working_command_its_log_and_a_junit_entry() {
    let suite = Suite::new("g.fail g.pass");
    let outcome = suite.run("");
    let command = outcome.expect(1, "dEQP-VK.g.fail,Fail").text.lines().find(|line| line.contains("(cd ")).unwrap();
    let rerun = Command::new("sh").args(["-c", command]).output().unwrap();
    assert!(String::from_utf8(rerun.stdout).unwrap().contains("Test case 'dEQP-VK.g.fail'"));
    assert_eq!(suite.read("cts-results/failures.csv"), "dEQP-VK.g.fail,Fail\n");
    let junit = suite.read("cts-results/junit.xml");
    assert!(junit.contains(r#"tests="2" failures="1""#) && junit.contains("wrong &lt;pixels"), "{junit}");

    suite.call("extract dEQP-VK.g.fail").expect(0, "01-Result.png");
    assert_eq!(fs::read(suite.path("cts-results/dEQP-VK.g.fail/01-Result.png")).unwrap(), [0, 1, 2, 3]);
    assert!(suite.read("cts-results/dEQP-VK.g.fail/log.txt").starts_with("a < b\n"));
}

#[test]
fn the_log_of_a_crashed_case_is_extracted_as_far_as_it_goes() {
    let suite = Suite::new("g.crash");
    suite.run("").expect(1, "SIGKILL");
    suite.call("extract g.crash").expect(0, "log.txt");
    assert_eq!(suite.read("cts-results/dEQP-VK.g.crash/log.txt"), "a < b\n");
}

#[test]
fn baselines_skips_and_flakes_excuse_failures() {
    let suite = Suite::new("a.fail b.crash c.fail d.flaky e.fixed");
    suite.write("baseline.csv", "\u{feff}# reason\r\ndEQP-VK.a.fail, Fail \r\n\r\ndEQP-VK.e.fixed,Crash\r\n");
    suite.write("skips.txt", " .*crash \r\n");
    suite.write("flakes.txt", "# reason\ndEQP-VK.c.*\n");
    suite.run("--baseline baseline.csv --skips skips.txt --flakes flakes.txt").expect(0, "can be updated");
    assert_eq!(suite.statuses(), "ExpectedFail Skip KnownFlake Flake UnexpectedImprovement(Pass)");
}

#[test]
fn a_pass_that_becomes_unsupported_is_a_regression() {
    let suite = Suite::new("g.pass g.unsupported");
    suite.write("baseline.csv", "dEQP-VK.g.unsupported,Pass,0.1\n");
    suite.run("--baseline baseline.csv").expect(1, "it passes in the baseline");
}

#[test]
fn a_run_in_which_nothing_ran_fails() {
    Suite::new("g.unsupported").run("").expect(1, "Nothing ran");
}

#[test]
fn a_listed_case_that_the_suite_lacks_is_missing() {
    let suite = Suite::new("g.a");
    suite.write("list.txt", "dEQP-VK.g.a\ndEQP-VK.g.typo\n");
    suite.run("--caselist list.txt").expect(1, "no such case");
    assert_eq!(suite.statuses(), "Pass Missing");
}

#[test]
fn an_interrupted_run_keeps_its_results_and_can_be_resumed() {
    let suite = Suite::new("g.a g.b g.hang g.z");
    let mut child = suite.command("run --driver driver.json -j1").stdout(Stdio::null()).spawn().unwrap();
    while !(suite.path("hanging").exists() && suite.read("cts-results/results.csv").lines().count() == 2) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(suite.statuses(), "Pass Pass");

    suite.run("--resume g.a g.b g.z").expect(0, "");
    assert_eq!(suite.statuses(), "Pass Pass Pass");
    assert_eq!(suite.read("starts.txt").lines().last(), Some("dEQP-VK.g.z"));
}

#[test]
fn untidy_lists_read_like_clean_ones() {
    let suite = Suite::new("g.a g.b g.c");
    let utf16: Vec<_> = "\u{feff}dEQP-VK.g.a\r\ndEQP-VK.g.b\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    suite.write("inner.txt", "dEQP-VK.g.b\n");
    for list in [
        "\u{feff}  dEQP-VK.g.b \r\n\r\n# comment\r\n\tdEQP-VK.g.a # why\r\ndEQP-VK.g.a".as_bytes(),
        b"case,swiftshader,lavapipe\ndEQP-VK.g.a,Pass,Skip\n\"dEQP-VK.g.b\";Pass;Pass\n,,\n",
        b"GROUP: dEQP-VK.g\nTEST: dEQP-VK.g.a\ninner.txt\n",
        &utf16,
    ] {
        suite.write("list", list);
        assert_eq!(suite.list("--caselist list"), ["g.a", "g.b"]);
    }
}

#[test]
fn patterns_take_globs_and_whole_groups() {
    let suite = Suite::new("api.smoke.a api.smoke_more.a draw.x1 draw.y1");
    assert_eq!(suite.list("api.smoke dEQP-VK.draw.x*"), ["api.smoke.a", "draw.x1"]);
    assert_eq!(suite.list("--subset smoke"), ["api.smoke.a"]);
    assert_eq!(suite.list("--subset wide api.smoke"), ["api.smoke.a"]);
}

#[test]
fn shards_partition_a_fraction_and_seeds_draw_other_fractions() {
    let suite = Suite::new(&(0..100).map(|n| format!("g.c{n}")).collect::<Vec<_>>().join(" "));
    let fraction = suite.list("--fraction 10");
    assert_eq!(fraction.len(), 10);
    assert_ne!(fraction, suite.list("--fraction 10 --seed 1"));
    let mut shards: Vec<_> = (1..=3).flat_map(|k| suite.list(&format!("--fraction 10 --shard {k}/3"))).collect();
    shards.sort();
    assert_eq!(shards, fraction);
}

#[test]
fn mistakes_are_named() {
    let suite = Suite::new("g.a");
    suite.write("broken.json", r#"{"ICD": {"library_path": "broken.so"}}"#);
    suite.write("moved.json", r#"{"ICD": {"library_path": "./gone.so"}}"#);
    suite.write("list.txt", "dEQP-VK.g.a\ng.b\n");
    suite.run("--deqp nowhere").expect(2, "no deqp-vk binary at nowhere");
    suite.run("g.a nothing.*").expect(2, "no case matches the pattern dEQP-VK.nothing.*");
    suite.run("--caselist list.txt").expect(2, "list.txt:2");
    suite.run("--shard 0/2").expect(2, "from 1 to N");
    suite.call("run --driver broken.json").expect(2, "VK_ERROR_INCOMPATIBLE_DRIVER");
    suite.call("run --driver moved.json").expect(2, "./gone.so");
}

#[test]
fn comparing_counts_lost_passes_and_new_failures() {
    let suite = Suite::new("g.a");
    suite.write("peers.csv", "case,one,two\ndEQP-VK.g.a,Pass,Pass\ndEQP-VK.g.b,Pass,Skip\ndEQP-VK.g.c,Skip,Fail\n");
    suite.write("ours.csv", "dEQP-VK.g.a,Warn,1\ndEQP-VK.g.b,Skip,1\ndEQP-VK.g.c,Crash,1\n");
    suite.call("compare peers.csv:one ours.csv").expect(1, "1 of the reference's 2 passes (50.00%)");
    assert_eq!(suite.call("compare --list peers.csv:one ours.csv").text, "dEQP-VK.g.b\ndEQP-VK.g.c\n");
    suite.call("compare peers.csv:two ours.csv").expect(0, "100.00%");
    suite.call("compare peers.csv ours.csv").expect(2, "peers.csv:COLUMN");
}

#[test]
fn an_expression_may_have_a_comment_after_it() {
    let suite = Suite::new("g.crash g.pass");
    suite.write("skips.txt", ".*crash  # reason\n");
    suite.run("--skips skips.txt").expect(0, "");
    assert_eq!(suite.statuses(), "Skip Pass");
}

#[test]
fn a_list_takes_both_wildcards() {
    let suite = Suite::new("g.a1 g.a12 g.b1 g.c");
    suite.write("list.txt", "dEQP-VK.g.a?\ndEQP-VK.g.b*\n");
    assert_eq!(suite.list("--caselist list.txt"), ["g.a1", "g.b1"]);
}

#[test]
fn a_log_with_crlf_is_extracted() {
    let suite = Suite::new("g.a");
    suite.write("log.qpa", "#beginTestCaseResult dEQP-VK.g.a\r\n<TestCaseResult>\r\n<Text>words</Text>\r\n");
    suite.call("extract g.a --log log.qpa").expect(0, "log.txt");
    assert_eq!(suite.read("cts-results/dEQP-VK.g.a/log.txt"), "words\n");
}

#[test]
fn printing_a_list_to_a_closed_pipe_keeps_the_verdict() {
    let suite = Suite::new("g.a");
    suite.write("before.csv", "dEQP-VK.g.a,Pass\n");
    suite.write("after.csv", "dEQP-VK.g.a,Fail\n");
    for (arguments, status) in [("list", 0), ("compare --list before.csv after.csv", 1)] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(suite.command(arguments).stdout(closed).status().unwrap().code(), Some(status), "{arguments}");
    }
}

#[test]
fn the_cases_of_a_table_may_be_in_any_column() {
    let suite = Suite::new("g.a g.b g.c");
    for list in [
        "owner,case\nann,dEQP-VK.g.a\nbob,dEQP-VK.g.b\n",
        "Cases of CTS 1.4\n\nId;Test name\n1;dEQP-VK.g.a\n2;dEQP-VK.g.b\n",
        "like,Case\ndEQP-VK.g.c,dEQP-VK.g.a\n,dEQP-VK.g.b\n",
        "note,case\n\"slow, \"\"very\"\"\n# so\",dEQP-VK.g.a\nbug #12,dEQP-VK.g.b # why\n",
        "note,case\nslow; why?,dEQP-VK.g.a\na|b\tc,dEQP-VK.g.b\n",
        "seconds;case\n0,5;dEQP-VK.g.a\n1;dEQP-VK.g.b\n",
        "0.5,dEQP-VK.g.a\n1.5,dEQP-VK.g.b\n",
        "case,x\ndEQP-VK.g.a,1\ncase,x\ndEQP-VK.g.b,1\n",
        "dEQP-VK.g.a,dEQP-VK.g.b\n",
    ] {
        suite.write("list", list);
        assert_eq!(suite.list("--caselist list"), ["g.a", "g.b"], "{list}");
    }
    for (list, words) in [
        ("owner,case\n", "lists no cases"),
        ("g.a\ndEQP-VK.g.b\n", "list:1: `g.a` is not a case name"),
        ("\"dEQP-VK.g.a\ndEQP-VK.g.b\n", "list:1: a quote is not closed"),
    ] {
        suite.write("list", list);
        suite.call("list --caselist list").expect(2, words);
    }
}

#[test]
fn a_baseline_may_have_its_columns_in_any_order_but_must_name_cases() {
    let suite = Suite::new("g.fail g.unsupported");
    for baseline in [
        "status,case\nFail,dEQP-VK.g.fail\nPass,dEQP-VK.g.unsupported\n",
        "Last night\nid,case,seconds,result\n1,dEQP-VK.g.fail,0.5,Fail\n2,dEQP-VK.g.unsupported,0.5,Pass\n",
    ] {
        suite.write("baseline.csv", baseline);
        suite.run("--baseline baseline.csv").expect(1, "it passes in the baseline");
        assert_eq!(suite.statuses(), "ExpectedFail Skip");
    }
    suite.write("baseline.csv", "g.unsupported,Pass\n");
    suite.run("--baseline baseline.csv").expect(2, "no case in the baseline");
}

#[test]
fn cases_that_are_known_to_be_missing_or_skipped_prove_nothing() {
    let suite = Suite::new("g.a");
    suite.write("gone.csv", "dEQP-VK.g.gone,Missing\n");
    suite.run("--caselist gone.csv --baseline gone.csv").expect(1, "Nothing ran");
    suite.write("skipped.csv", "dEQP-VK.g.a,Skip\n");
    suite.call("compare skipped.csv skipped.csv").expect(1, "Nothing ran");
}

#[test]
fn resuming_keeps_the_results_of_other_cases_and_refuses_another_build() {
    let suite = Suite::new("g.a g.b");
    suite.write("driver.json", r#"{"ICD": {"library_path": "./driver.so"}}"#);
    suite.write("driver.so", "one build");
    suite.run("g.a").expect(0, "");
    suite.run("--resume g.b").expect(0, "");
    assert_eq!(suite.statuses(), "Pass Pass");
    suite.write("driver.so", "another build");
    suite.run("--resume").expect(2, "leave out --resume");
    assert_eq!(suite.statuses(), "Pass Pass");
}

#[test]
fn a_run_has_its_folder_to_itself_and_leaves_nothing_stale() {
    let suite = Suite::new("g.fail g.hang");
    suite.run("g.fail").expect(1, "");
    let mut child = suite.command("run --driver driver.json g.hang").stdout(Stdio::null()).spawn().unwrap();
    while !suite.path("hanging").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let left = ["junit.xml", "failures.csv", "logs/dEQP-VK.g.fail.qpa"]
        .map(|name| suite.path("cts-results").join(name).exists());
    let second = suite.run("g.fail");
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    child.wait().unwrap();
    second.expect(2, "its own --output");
    assert_eq!(left, [false; 3]);
}

#[test]
fn a_manifest_may_be_in_a_folder_with_a_colon() {
    let suite = Suite::new("g.fail");
    fs::create_dir(suite.path("12:00")).unwrap();
    suite.write("12:00/driver.json", r#"{"ICD": {"library_path": "./driver.so"}}"#);
    suite.write("12:00/driver.so", "");
    let outcome = suite.call("run --driver 12:00/driver.json");
    let (_, rest) = outcome.expect(1, "").text.split_once("VK_DRIVER_FILES=").unwrap();
    let manifest = rest.split(' ').next().unwrap();
    assert!(!manifest.contains(':') && fs::read_to_string(manifest).unwrap().contains("12:00/./driver.so"));
    fs::remove_file(manifest).unwrap();
}

#[test]
fn a_run_goes_on_when_nobody_reads_its_output() {
    let suite = Suite::new("g.fail g.pass");
    for arguments in ["run --driver driver.json", "compare before.csv cts-results/results.csv"] {
        suite.write("before.csv", "dEQP-VK.g.fail,Pass\n");
        let (_, closed) = std::io::pipe().unwrap();
        let status = suite.command(arguments).stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap();
        assert_eq!(status.code(), Some(1), "{arguments}");
    }
    assert_eq!(suite.statuses(), "Fail Pass");
}

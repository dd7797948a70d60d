//! Which forms run.

use swrast_simd::{Form, dispatch, in_every_form};

dispatch! {
    fn dispatched<S>() -> Form {
        S::FORM
    }
}

/// The forms that this CPU should have, found without the driver's own detection.
fn expected_forms() -> Vec<Form> {
    #[cfg(target_arch = "x86_64")]
    return if is_x86_feature_detected!("avx2") { vec![Form::Sse, Form::Avx2] } else { vec![Form::Sse] };
    #[cfg(target_arch = "aarch64")]
    return vec![Form::Neon];
}

/// The other tests would pass if they skipped a form.
#[test]
fn tests_run_in_every_form_that_the_cpu_has() {
    assert_eq!(in_every_form!(S -> Form => S::FORM), expected_forms());
}

#[test]
fn the_best_form_that_the_settings_allow_is_dispatched() {
    let is_turned_off = std::env::var("SWRAST_AVX2").is_ok_and(|value| value == "off");
    let allowed = expected_forms().into_iter().rfind(|&form| form != Form::Avx2 || !is_turned_off);
    assert_eq!(Some(dispatched()), allowed);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn turning_avx2_off_dispatches_sse() {
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "choice::the_best_form_that_the_settings_allow_is_dispatched"])
        .env("SWRAST_AVX2", "off")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}

//! `SWRAST_TRACE`.

use serde_json::{Value, json};

use crate::harness::*;

/// A label that would break the file, or a terminal, if it were written as it is.
const LABEL: &std::ffi::CStr = c"\"frame\"\\\x1b[1m";

fn labelled_work() -> Result<()> {
    let gpu = options().validation(false).instance_extension(ash::ext::debug_utils::NAME).open()?;
    let debug = ash::ext::debug_utils::Device::new(gpu.instance(), gpu.device());
    let image = gpu.image(ImageInfo::new(Format::R8_UNORM, 6, 4))?;
    let pass = gpu.pass(PassInfo::new().color(&image, Load::DontCare))?;
    let white = glsl(Stage::Fragment, "layout(location = 0) out float c; void main() { c = 1.0; }")?;
    let graphics = Graphics::full_screen(&pass, &white)?.build()?;
    let compute = gpu.compute(&glsl(Stage::Compute, "void main() {}")?, &[])?;
    // SAFETY: the pipelines are alive, and the label is ended.
    unsafe {
        for (pipeline, name) in [(&graphics, c"fill"), (&compute, c"idle")] {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(pipeline.handle()).object_name(name);
            debug.set_debug_utils_object_name(&info)?;
        }
        gpu.run(|cmd| {
            cmd.raw(|_, cmd| {
                debug.cmd_begin_debug_utils_label(cmd, &vk::DebugUtilsLabelEXT::default().label_name(LABEL))
            });
            cmd.begin(&pass).bind(&graphics).draw_instanced(0..3, 0..2).end().bind(&compute).dispatch([5, 2, 1]);
            cmd.raw(|_, cmd| debug.cmd_end_debug_utils_label(cmd))
        })?;
    }
    assert_eq!(image.read::<u8>()?, [255; 24]);
    Ok(())
}

/// Whether `inner` starts while `outer` lasts.
fn during(outer: &Value, inner: &Value) -> bool {
    let [start, length, inner_start] = [&outer["ts"], &outer["dur"], &inner["ts"]].map(|time| time.as_f64().unwrap());
    (start..=start + length).contains(&inner_start)
}

#[test]
fn a_trace_nests_draws_in_passes_and_submissions_and_keeps_labels_as_text() -> Result<()> {
    let mut process = own_process(labelled_work);
    let path = scratch_folder("trace")?.join("trace.json");
    let read = || Result::<Vec<Value>>::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
    assert_eq!(process.env("SWRAST_TRACE", &path).env("SWRAST_CACHE", "off").run()?.stderr, "");
    let events = read()?;
    let named = |name: &str| events.iter().filter(|event| event["name"] == name).collect::<Vec<_>>();
    let contains = |outer: &Value, inner: &Value| outer["tid"] == inner["tid"] && during(outer, inner);

    let (pass, draw, dispatch) = (named("pass")[0], named("draw")[0], named("dispatch")[0]);
    assert_eq!(pass["args"], json!({"width": 6, "height": 4}));
    assert_eq!(draw["args"], json!({"pipeline": "fill", "vertices": 3, "instances": 2}));
    assert_eq!(dispatch["args"], json!({"pipeline": "idle", "workgroups": [5, 2, 1]}));
    assert!(contains(pass, draw) && !contains(pass, dispatch));
    assert!(named("submit").iter().any(|submit| contains(submit, pass) && contains(submit, dispatch)));
    assert_eq!(named("compile").len(), 3);
    assert_eq!(Vec::from_iter(named("\"frame\"\\ [1m").iter().map(|event| &event["ph"])), ["b", "e"]);

    process.run()?;
    assert_eq!(read()?.iter().filter(|event| event["name"] == "draw").count(), 2, "a second process adds to the file");
    Ok(())
}

#[test]
fn a_pool_thread_shows_its_share_of_a_dispatch() -> Result<()> {
    // The first workgroup waits for the last, so two threads have to take part.
    let source = "
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint last_ran; };
        void main() {
            if (gl_WorkGroupID.x == gl_NumWorkGroups.x - 1) atomicOr(last_ran, 1);
            if (gl_WorkGroupID.x == 0) while (atomicOr(last_ran, 0) == 0) {}
        }";
    let mut process = own_process(|| {
        let gpu = options().validation(false).open()?;
        dispatch(&gpu, source, &[gpu.zeroed_buffer(4)?.storage()], [1 << 15, 1, 1])
    });
    let path = scratch_folder("trace-shares")?.join("trace.json");
    process.env("SWRAST_TRACE", &path).env("SWRAST_THREADS", "2").env("SWRAST_TIMEOUT", "60").run()?;
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(&path)?)?;
    let first = |name: &str| events.iter().find(|event| event["name"] == name).unwrap();
    let (whole, share) = (first("dispatch"), first("dispatch share"));
    assert!(during(whole, share) && whole["tid"] != share["tid"]);
    assert!(events.iter().any(|event| event["tid"] == share["tid"] && event["args"]["name"] == "swrast-1"));
    Ok(())
}

#[test]
fn a_file_that_is_not_a_trace_is_left_alone() -> Result<()> {
    let mut process = own_process(labelled_work);
    let path = scratch_folder("not-a-trace")?.join("notes.txt");
    std::fs::write(&path, "notes")?;
    let stderr = process.env("SWRAST_TRACE", &path).run()?.stderr;
    assert!(stderr.contains("cannot write the trace") && stderr.lines().count() == 1, "{stderr}");
    assert_eq!(std::fs::read_to_string(&path)?, "notes");
    Ok(())
}

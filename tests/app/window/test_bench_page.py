def test_the_benchmark_takes_the_arm_until_stop_is_pressed(window, until):
    window.open_folder(None)
    page, pilot = window.show_page("Benchmark"), window.workspace.pilot
    until(page.controls.button.isEnabled)
    page.controls.button.click()
    until(lambda: page.controls.bar.value() > 0)
    assert "benchmark" in window.header.state.text()
    window.stop()
    until(lambda: page.controls.job is None)
    assert not pilot.running and not page.controls.button.isEnabled()
    assert not window.messages.banner.isVisible()

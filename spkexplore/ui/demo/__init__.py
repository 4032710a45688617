"""The Demo's scenes. A scene is a function of a `DemoResult`; the page lists them in `SCENES`."""

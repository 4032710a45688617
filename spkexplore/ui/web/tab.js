// Records whether the server holds data of this tab, and reruns the page after a reconnection,
// which Streamlit does not: the server may have restarted, or have dropped the session.

export function show(parent, { hasData }, send) {
  if (window.spkexploreTab) window.spkexploreTab.hasData = hasData;
  window.spkexploreRerun = () => send(Date.now());
}

addEventListener("spkexplore-reconnect", () => window.spkexploreRerun?.());

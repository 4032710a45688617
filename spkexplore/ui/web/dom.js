// Small helpers that the modules share. Text is only ever set as text.

export function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const views = new WeakMap();

// Streamlit calls a module again for each new piece of data; this keeps one view per element.
export function update(parent, View, data) {
  if (!views.has(parent)) views.set(parent, new View(parent));
  const view = views.get(parent);
  const callId = (view.latestCallId = Symbol());
  view.show(data);
  return () => {
    // Streamlit cleans up a call that was superseded while its module loaded, after the next call.
    if (view.latestCallId !== callId || views.get(parent) !== view) return;
    views.delete(parent);
    view.close();
  };
}

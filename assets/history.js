// On a change of page, Streamlit first files the new choices under the old page's path, where Back would then arrive.
// So of the entries that follow one click or key, only the first is added, and the others take its place.
if (!window.fairexplainHistory) {
  window.fairexplainHistory = true;
  const push = history.pushState.bind(history);
  let isNewStep = true;
  for (const kind of ["click", "pointerdown", "keydown", "input"]) {
    addEventListener(kind, () => { isNewStep = true; }, true);
  }
  history.pushState = (...entry) => {
    if (isNewStep) push(...entry); else history.replaceState(...entry);
    isNewStep = false;
  };
}

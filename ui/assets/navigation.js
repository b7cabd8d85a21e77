// On a phone the pages are in a menu, which Streamlit leaves open over the page that was chosen.
window.closeMenu ??= (event) => {
  if (event.target.closest?.('[data-testid="stSidebarNavLink"]'))
    document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
};
document.addEventListener("click", window.closeMenu);

// "part" and "tab" come and go in the address while a page loads. That is no step for Back.
window.pushAddress ??= history.pushState.bind(history);
history.pushState = (state, title, address) => {
  const [now, next] = [location.href, address].map((each) => new URL(each, location.href));
  for (const each of [now, next]) for (const key of ["part", "tab"]) each.searchParams.delete(key);
  if (now.href === next.href) history.replaceState(state, title, address);
  else window.pushAddress(state, title, address);
};

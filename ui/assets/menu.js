// On a phone the pages are in a menu, which Streamlit leaves open over the page that was chosen.
window.closeMenu ??= (event) => {
  if (event.target.closest?.('[data-testid="stSidebarNavLink"]'))
    document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
};
document.addEventListener("click", window.closeMenu);

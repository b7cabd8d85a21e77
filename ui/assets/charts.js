// Streamlit draws each chart unseen, measures its place, and draws it again. Here the first drawing is left blank.
if (!window.drawsOnce) {
  window.drawsOnce = true;
  const sparing = (library) => {
    const draw = library.react;
    library.react = async (plot, figure) => {
      const { data, layout, config } = figure;
      if (layout.width) return draw(plot, figure);
      // "Reset axes" goes back to the ranges of the first drawing.
      const hidden = ({ type, range, autorange } = {}) => ({ type, range: range?.slice(), autorange, visible: false });
      const blank = { height: layout.height, xaxis: hidden(layout.xaxis), yaxis: hidden(layout.yaxis) };
      await draw(plot, { data: [], layout: blank, config });
      return Object.assign(plot, { data, layout }); // where Streamlit reads the figure back
    };
    return library;
  };
  // Plotly is loaded with the first chart, before this script or after it.
  let library = window.Plotly && sparing(window.Plotly);
  Object.defineProperty(window, "Plotly", { get: () => library, set: (loaded) => (library = sparing(loaded)) });
}

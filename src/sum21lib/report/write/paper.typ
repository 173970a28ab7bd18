// The PDF's page and styles. All text arrives in strings, so none is ever read as markup.
#let given = sys.inputs
#let points(name) = float(given.at(name)) * 1pt
#let padding = points("padding")

#set document(title: given.title, author: if given.author == "" { () } else { given.author }, date: datetime(year: 2000, month: 1, day: 1))
#set page(width: points("width"), height: points("height"), margin: points("margin"), numbering: "1")
#set par(justify: given.justify == "True")

#let headline(level, body) = context {
  let size = text.size
  let look = text.with(size: size, weight: "bold", style: if level > 3 { "italic" } else { "normal" }, hyphenate: false)
  show heading: it => look(it.body)
  if level == 0 { look(body) } else { heading(level: level, body) }
}

#let mono = text.with(font: first("DejaVu Sans Mono"), ligatures: false, hyphenate: false)

// The last resort for a formula that has no place to break.
#let shrunk(formula, room, tallest) = context {
  let (width, height) = measure(formula)
  let scale = calc.min(1, room / calc.max(width, 1pt), tallest / calc.max(height, 1pt))
  text(size: text.size * scale, formula)
}

#let paragraph(body, size: 11pt, side: auto, indent: 0pt, marker: none, quoted: false, fill: none, leading: 0.65em, ..options) = {
  set par(leading: leading)
  set text(size: size)
  set par(justify: false) if side != auto
  set align(side) if side != auto
  let inset = if fill == none { 0pt } else { padding }
  block(width: 100%, fill: fill, inset: (rest: inset, left: inset + indent), stroke: if quoted { (left: 2pt + luma(200)) }, outset: (y: if quoted and fill == none { 0.55em } else { 0pt }), ..options, {
    if marker != none { place(left, dx: -34pt, box(width: 29pt, align(right, marker))) }
    body
  })
}

// A picture as high as the rest of the page allows, between `least` and `most`, with `spare` left
// under it. Typst tells no one how much of a page is left, but it cuts the space in the first cell
// to that. The picture spans that row and an unbreakable empty one, so it has no say in the height.
#let tall(most, least, spare, body, ..options) = block(..options, grid(columns: (0pt, 1fr),
  pad(bottom: spare, block(height: least, breakable: false, spacing: 0pt) + v(most - least)) + v(-spare),
  grid.cell(rowspan: 2, breakable: true, block(width: 100%, height: 1fr, body)),
  grid.cell(breakable: false)[]))

// A column of many rows. Its lines have one height in any font and never wrap, so that they stay
// level with those of the other columns.
#let lines(size, side, body) = table.cell(align: side, inset: (left: if side == left { padding } else { padding - 99em }, right: if side == right { padding } else { padding - 99em }), {
  set text(size: size, top-edge: 0.7em, bottom-edge: 0em, costs: (widow: 0%, orphan: 0%))
  set par(justify: false, leading: 8pt)
  body
})

#let sheet(whole, ..content) = align(center, block(breakable: not whole, spacing: 1.3em, stroke: (y: 0.8pt),
  table(stroke: none, inset: (x: padding, y: 4pt), ..content)))


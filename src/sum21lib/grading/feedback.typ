// All that varies arrives as data, so no name can be taken for markup.
#let data = json(bytes(sys.inputs.page))
#set document(title: "Feedback for " + data.name, date: datetime(year: 2000, month: 1, day: 1))
#set page(paper: "a4", margin: 15mm)
#set text(size: 9pt)
#set par(spacing: 0.7em, leading: 0.5em)

#let colours = (S: rgb("#C9E2F4"), H: rgb("#F5CF7A"))
#let across = if data.tables.len() > 2 { 2 } else { 1 }

#let heatmap(table) = {
  let (cards, sums) = (table.rows.len(), table.rows.first().len())
  let side = calc.min(
    (if across == 2 { 84mm } else { 150mm }) / (sums + 1),
    (if data.tables.len() > 4 { 46mm } else { 65mm }) / (cards + 1),
  )
  let at(row, column, body) = place(dx: side * (column + 1), dy: side * (row + 1), body)
  let square(body) = box(width: side, height: side, align(center + horizon, body))
  // A letter of this font is 0.602 of its size wide, so a line of text fills a row of cells.
  let size = side * 0.62
  let letters(line) = box(height: side, inset: (left: side * 0.31), align(horizon, text(
    font: "DejaVu Sans Mono", size: size, tracking: side - size * 0.602, line,
  )))
  block(width: side * (sums + 2), height: side * (cards + 1), {
    set text(size: side * 0.62)
    for column in range(sums) { at(-1, column, square(str(column + 1))) }
    for (row, line) in table.rows.enumerate() {
      at(row, -1, square(str(row + 1)))
      for run in line.matches(regex("S+|H+")) {
        let fill = colours.at(run.text.first())
        at(row, run.start, rect(width: side * run.text.len(), height: side, fill: fill))
      }
      at(row, 0, letters(line))
    }
    for (row, column) in table.wrong {
      at(row, column, rect(width: side, height: side, stroke: 0.8pt + rgb("#B00020")))
    }
  })
}

#let head = {
  text(size: 16pt, weight: "bold", data.name)
  h(1fr)
  data.about
  par(data.rules)
  v(1mm)
  par(text(size: 12pt)[*Mark: #data.mark*])
  grid(columns: 3, column-gutter: 8mm, row-gutter: 1.4mm, ..data.points.flatten())
  for line in data.comment { par(emph(line)) }
  for fault in data.faults { par(fault) }
  v(1mm)
}

#let code = {
  par(text(size: 12pt)[*Your code*])
  par[Each update that it made was compared with the textbook's. `sum21 check FILE` does the same
    on your own computer. “Could not check” says nothing against your code.]
  for (verdict, ..lines) in data.code {
    block(width: 100%, stroke: (top: 0.4pt), inset: (top: 1.5mm), above: 3mm, {
      strong(verdict)
      list(..lines)
    })
  }
}

#let tables = if data.tables.len() > 0 {
  par(text(size: 12pt)[*Your tables*])
  par[#data.scale In each grid the dealer's card runs down and your sum across.
    H hits, S sticks, and wrong cells are boxed.]
  v(2mm)
  grid(columns: (1fr,) * across, column-gutter: 6mm, row-gutter: 5mm, ..data.tables.map(table => {
    set text(size: if across == 2 { 8pt } else { 10pt })
    block(width: 100%, stroke: (top: 0.4pt), inset: (top: 1.5mm), below: 1.5mm)[
      *#table.title* #h(1fr) *#table.score* \ #table.figures
    ]
    if table.rows.len() > 0 { heatmap(table) }
    if table.mistakes.len() > 0 { par[*Costliest mistakes.* #table.mistakes.join(". ").] }
    par[*What it shows.* #table.assessment]
  }))
  v(2mm)
  data.more
}

// Long notes shrink a page's content, so that it never runs on to another.
#let fitted(content) = page(layout(room => {
  let body = block(width: 180mm, content)
  let ratio = calc.min(1, room.height / measure(body).height) * 100%
  place(scale(ratio, origin: top + left, reflow: true, body))
}))

#if data.code.len() == 0 { fitted(head + tables) } else {
  fitted(head + code)
  if tables != none { fitted(tables) }
}

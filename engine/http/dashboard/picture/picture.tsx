import { counted } from '../format.js';
import type { Station } from '../live/figures.js';
import { Card } from '../parts/card.js';
import { Icon, IconShape } from '../parts/icon.js';
import { Placeholder } from '../parts/notices.js';
import { linkTo } from '../route.js';
import { type Arrow, type Box, graphOf } from './graph.js';
import { BOX_HEIGHT, BOX_WIDTH, layOut, type Point, type Route } from './layout.js';
import { surroundings, wholePipeline } from './selection.js';

const KINDS = ['function', 'station', 'sink', 'group'] as const;
const MARGIN = { x: 28, y: 6 };
const CORNER_RADIUS = 10;
const MAX_NAME_LENGTH = 18;

export function Pipeline({ stations, around }: { stations: Map<string, Station>; around?: Station }) {
  const { shown, omitted } = around ? surroundings(stations, around) : wholePipeline(stations);
  const { boxes, arrows } = graphOf(shown, around);
  if (arrows.length === 0) {
    return (
      <Card title="Pipeline">
        <Placeholder icon="sink" title="Nothing is attached">
          Functions, sinks and groups are drawn here, in the order that messages pass them.
        </Placeholder>
      </Card>
    );
  }

  const { width, height, places, routes } = layOut(
    boxes.map(({ id }) => id),
    arrows,
  );
  const [fullWidth, fullHeight] = [width + 2 * MARGIN.x, height + 2 * MARGIN.y];
  return (
    <Card title="Pipeline" tools={<Legend />}>
      <div class="scroller pipeline">
        <svg
          viewBox={`${-MARGIN.x} ${-MARGIN.y} ${fullWidth} ${fullHeight}`}
          style={{ '--width': `${fullWidth}px` }}
          role="group"
          aria-label="How messages flow"
        >
          <g>
            {arrows.map((arrow) => (
              <Line state={arrow.state} route={routes.get(arrow)!} />
            ))}
          </g>
          <g>
            {boxes.map((box) => (
              <Shape
                key={box.id}
                box={box}
                place={places.get(box.id)!}
                isCentre={box.kind === 'station' && box.name === around?.name}
              />
            ))}
          </g>
        </svg>
      </div>
      {omitted > 0 && (
        <footer>
          <p>No room for {counted(omitted, 'more station')}. Each station’s page shows what is around it.</p>
        </footer>
      )}
    </Card>
  );
}

const Legend = () => (
  <ul class="kinds">
    {KINDS.map((kind) => (
      <li class={kind}>
        <Icon name={kind} />
        {kind}
      </li>
    ))}
  </ul>
);

function Shape({ box, place, isCentre }: { box: Box; place: Point; isCentre: boolean }) {
  const { kind, name, detail, station, trouble } = box;
  return (
    <a
      class={`box ${kind} ${trouble ?? ''} ${isCentre ? 'centre' : ''}`}
      href={linkTo(station)}
      // A station's boxes all lead to its page, so the keyboard stops at only one of them.
      tabindex={kind === 'station' ? undefined : -1}
      aria-label={kind === 'station' ? `station ${name}` : `${kind} ${name} of ${station}`}
      transform={`translate(${place.x} ${place.y})`}
    >
      <title>{name}</title>
      <rect class="outline" width={BOX_WIDTH} height={BOX_HEIGHT} rx="10" />
      <rect class="chip" x="9" y="9" width="30" height="30" rx="7" />
      <g transform="translate(15 15) scale(.75)">
        <IconShape name={kind} />
      </g>
      <text class="name" x="48" y="21">
        {name.length > MAX_NAME_LENGTH ? `${name.slice(0, 9)}…${name.slice(10 - MAX_NAME_LENGTH)}` : name}
      </text>
      <text class="detail" x="48" y="37">
        {detail}
      </text>
    </a>
  );
}

function Line({ state, route: { points, isReturn } }: { state: Arrow['state']; route: Route }) {
  const [start, end] = [points[0]!, points.at(-1)!];
  return (
    <g class={`arrow ${state}`}>
      <path d={`M${start.x} ${start.y}${isReturn ? roundedCorners(points) : curves(points)}`} />
      <path class="head" d={`M${end.x - 1} ${end.y}l-7 -4v8z`} />
    </g>
  );
}

function curves(points: Point[]): string {
  const stretches = points.slice(1).map(({ x, y }, index) => {
    const before = points[index]!;
    const middle = (before.x + x - 8) / 2;
    return `C${middle} ${before.y} ${middle} ${y} ${x - 8} ${y}h6`;
  });
  return stretches.join('');
}

function roundedCorners(points: Point[]): string {
  const toward = (corner: Point, { x, y }: Point) =>
    `${corner.x + Math.sign(x - corner.x) * CORNER_RADIUS} ${corner.y + Math.sign(y - corner.y) * CORNER_RADIUS}`;
  const turns = points
    .slice(1, -1)
    .map(
      (corner, index) =>
        `L${toward(corner, points[index]!)}Q${corner.x} ${corner.y} ${toward(corner, points[index + 2]!)}`,
    );
  return `${turns.join('')}H${points.at(-1)!.x - 2}`;
}

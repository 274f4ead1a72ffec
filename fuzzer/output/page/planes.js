// Reads the planes that planes.h describes, and paints them.

function bytesOf(base64) {
  const text = atob(base64.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  return bytes;
}

async function unpack(plane) {
  const packed = bytesOf(plane.bytes);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const values = new Float64Array(bytes.length);
  for (let i = 0; i < bytes.length; ++i) {
    if (plane.running && i >= plane.channels) bytes[i] += bytes[i - plane.channels];
    values[i] = plane.low + plane.unit * bytes[i];
  }
  return values;
}

async function valuesOf(detail) {
  const seed = await unpack(data.seeds[detail.seed]);
  if (!detail.change) return { seed };
  const change = await unpack(detail.change);
  return { seed, change, finding: seed.map((value, i) => value + change[i]) };
}

// 256 colours that pass evenly through the given ones.
function ramp(...stops) {
  return Array.from({ length: 256 }, (_, level) => {
    const place = (level / 255) * (stops.length - 1);
    const first = Math.min(Math.floor(place), stops.length - 2);
    return stops[first].map((from, i) => from + (stops[first + 1][i] - from) * (place - first));
  });
}

const GREYS = ramp([0, 0, 0], [255, 255, 255]);
const HEAT = ramp([20, 16, 60], [50, 90, 150], [40, 160, 140], [140, 210, 80], [255, 235, 70]);
const SIGNED = ramp([33, 102, 200], [247, 247, 247], [214, 72, 32]);

// Spreads low..high over the ramp, or over each channel of a colour picture.
function paint(canvas, values, channels, { low, high, colours }) {
  const image = new ImageData(canvas.width, canvas.height);
  const gain = 255 / (high - low || 1);
  const level = (value) => Math.min(255, Math.max(0, Math.round((value - low) * gain)));
  for (let pixel = 0; pixel < canvas.width * canvas.height; ++pixel) {
    for (let i = 0; i < 3; ++i) {
      image.data[4 * pixel + i] =
        channels === 1 ? colours[level(values[pixel])][i] : level(values[channels * pixel + i]);
    }
    image.data[4 * pixel + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// A line through a list of values, in a drawing of 100 × 100 units.
function curve(values, { low, high }, colour) {
  const points = Array.from(values, (value, i) => {
    const y = 94 - (88 * ((value ?? low) - low)) / (high - low || 1);
    return `${((100 * i) / Math.max(1, values.length - 1)).toFixed(2)},${y.toFixed(1)}`;
  });
  if (points.length === 1) points.push(points[0].replace("0.00", "100"));
  return svg("polyline", { class: "curve", points: points.join(" "), style: { stroke: colour } });
}

function drawing(kind, ...children) {
  return svg("svg", { class: kind, viewBox: "0 0 100 100", preserveAspectRatio: "none" }, children);
}

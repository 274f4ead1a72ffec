// The seed and the finding as waveforms that can be played.

let player = null;
let playing = null;

function samplesOf(text) {
  const whole = new Int16Array(bytesOf(text).buffer);
  return Float32Array.from(whole, (sample) => sample / 32768);
}

function play(samples) {
  player ??= new AudioContext();
  playing?.stop();
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: data.rate });
  buffer.copyToChannel(samples, 0);
  playing = new AudioBufferSourceNode(player, { buffer });
  playing.connect(player.destination);
  playing.start();
}

// The least and the largest sample of each stretch, in turn.
function envelope(samples) {
  const size = Math.ceil(samples.length / 300);
  const points = [];
  for (let first = 0; first < samples.length; first += size) {
    const stretch = samples.subarray(first, first + size);
    points.push(Math.min(...stretch), Math.max(...stretch));
  }
  return points;
}

function sounds(detail) {
  const clips = [["seed", samplesOf(data.seeds[detail.seed])]];
  if (detail.sound) clips.push(["finding", samplesOf(detail.sound)]);
  const high = Math.max(...clips.flatMap(([, samples]) => envelope(samples).map(Math.abs)));
  // The keys and clicks that work the button must not enlarge the finding too.
  const keep = (event) => event.key === "Enter" && event.stopPropagation();
  return html(
    "div.sounds",
    clips.map(([name, samples]) => {
      const onclick = (event) => {
        event.stopPropagation();
        play(samples);
      };
      const wave = curve(envelope(samples), { low: -high, high }, "var(--accent)");
      return [
        html("button", { onclick, onkeydown: keep }, `Play the ${name}`),
        html("div.frame", drawing("plot", wave)),
      ];
    }),
  );
}

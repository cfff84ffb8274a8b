// Sends the live camera's frames one at a time, and passes on the answers.

const SIDE = 640, INTERVAL = 1000, RETRY = 2000;

export function shrink(source, width, height) {
  const scale = Math.min(1, SIDE / Math.max(width, height));
  const canvas = Object.assign(document.createElement("canvas"), { width: Math.round(width * scale), height: Math.round(height * scale) });
  const pen = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  pen.drawImage(source, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85));
}

// Returns a function that stops it.
export async function follow(video, visitKey, onAnswer, onOffline) {
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: { ideal: 1280 } } });
  await video.play();
  let socket, timer, sentAt, sentKey, stopped = false;

  async function send() {
    if (document.hidden) return (timer = setTimeout(send, INTERVAL));
    const frame = await shrink(video, video.videoWidth, video.videoHeight);
    if (socket.readyState !== WebSocket.OPEN) return;
    if (sentKey !== visitKey()) socket.send(JSON.stringify({ visit: (sentKey = visitKey()) }));
    sentAt = performance.now();
    socket.send(frame);
  }

  function connect() {
    sentKey = null;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/track`);
    socket.onopen = send;
    socket.onmessage = ({ data }) => {
      const answer = JSON.parse(data);
      if (answer.status) onAnswer(answer, sentKey);
      else sentKey = undefined;
      clearTimeout(timer);
      timer = setTimeout(send, INTERVAL - (performance.now() - sentAt));
    };
    socket.onclose = () => {
      clearTimeout(timer);
      if (stopped) return;
      onOffline();
      timer = setTimeout(connect, RETRY * (1 + Math.random()));
    };
  }

  connect();
  return () => {
    stopped = true;
    clearTimeout(timer);
    socket.close();
    for (const track of video.srcObject.getTracks()) track.stop();
  };
}

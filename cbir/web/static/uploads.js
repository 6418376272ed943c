// Sends files as they are, each with its path inside the chosen folder, and then asks the server to take them in.
const AT_ONCE = 4;

export function enableUploads(element, act, say) {
  async function send(action, files) {
    const batch = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
    const limits = element.querySelector("main").dataset;
    const total = files.length;
    if (total > limits.uploadFiles || files.reduce((sum, [, file]) => sum + file.size, 0) > limits.uploadBytes) {
      return say(`That is more than the limit of ${limits.uploadFiles} files and ${limits.uploadBytes / 1e6} MB.`);
    }
    async function sender() {
      while (files.length) {
        const [role, file] = files.pop();
        say(`Uploading ${total - files.length} of ${total}…`);
        const name = `${batch}/${role}/${file.webkitRelativePath || file.name}`;
        const response = await fetch(`lab/upload?${new URLSearchParams({ name })}`, { method: "PUT", body: file });
        if (!response.ok) throw new Error(await response.text());
      }
    }
    try {
      await Promise.all(Array.from({ length: AT_ONCE }, sender));
    } catch (error) {
      files.length = 0;
      return say(error.message);
    }
    await act(action, { batch });
  }

  function sendQuery(event, [file]) {
    if (!file || !element.querySelector("#query-file")) return;
    event.preventDefault();
    send("upload-query", [["query", file]]);
  }

  element.addEventListener("change", (event) => {
    if (event.target.id !== "query-file") return;
    sendQuery(event, event.target.files);
    event.target.value = "";
  });
  element.addEventListener("dragover", (event) => element.querySelector("#query-file") && event.preventDefault());
  element.addEventListener("drop", (event) => sendQuery(event, event.dataTransfer.files));
  addEventListener("paste", (event) => sendQuery(event, event.clipboardData.files));

  element.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.hasAttribute("data-upload")) return;
    event.preventDefault();
    const inputs = [...form.querySelectorAll("input[type=file]")];
    await send("upload-collection", inputs.flatMap((input) => [...input.files].map((file) => [input.name, file])));
    form.reset();
  });
}

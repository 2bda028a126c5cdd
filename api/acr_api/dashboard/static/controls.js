// The pickers above a page, and the buttons that copy.
{
  const form = document.querySelector("form.controls");
  const { since, until } = form?.elements ?? {};
  if (since) {
    const refusal = form.querySelector(".refusal");
    form.onsubmit = () => {
      const isBackwards = until.value !== "" && since.value > until.value;
      refusal.textContent = isBackwards ? "From must not be after To." : "";
      return !isBackwards;
    };
    // The boxes hold whole days and a window may not, so untouched boxes leave the window as it was asked for.
    form.onformdata = ({ formData }) => {
      if ([since, until].every((box) => box.value === box.defaultValue)) {
        const asked = new URLSearchParams(location.search);
        for (const name of form.dataset.window.split(" ")) formData.set(name, asked.get(name) ?? "");
      } else if (!since.value && !until.value) formData.set("scope", "all");
      for (const [name, value] of [...formData]) if (!value) formData.delete(name);
    };
    // A page that "Back" takes from the browser's memory still has what was typed before leaving it.
    addEventListener("pageshow", ({ persisted }) => persisted && form.reset());
  }

  for (const button of document.querySelectorAll("button.copy")) {
    button.onclick = async () => {
      const text = button.closest(".panel").querySelector("pre");
      // Browsers give no clipboard to a remote page over plain HTTP. There, the text is left selected.
      getSelection().selectAllChildren(text);
      await navigator.clipboard?.writeText(text.textContent);
      button.textContent = navigator.clipboard ? "Copied" : "Selected";
    };
  }
}

// The guide's own words. A catalogue's come from the site.

const KEYS = "language start stop photo invite here lost noCamera offline plan floor goal nowhere away noWay needPlace next consent kept erase erased".split(" ");

const TEXTS = {
  en: ["Language", "Start the camera", "Stop the camera", "Take a photo", "Point your phone at the room.", "You are here: {}",
    "Not sure where you are. Step back, and point at something with detail.", "The camera is not available. Take a photo instead.",
    "No connection. Trying again.", "Plan", "Floor", "Show me the way to", "Choose an exhibit", "{} m to go. Follow the blue line.",
    "No way leads there from here.", "First point your phone at the room.", "See next: {}",
    "Record my path anonymously, to help improve the exhibition", "Photos are never stored. A recorded path is kept for {} days.",
    "Erase my path", "Your path is erased."],
  it: ["Lingua", "Avvia la fotocamera", "Ferma la fotocamera", "Scatta una foto", "Inquadra la sala con il telefono.", "Sei qui: {}",
    "Posizione incerta. Fai un passo indietro e inquadra qualcosa di ricco di dettagli.", "La fotocamera non è disponibile. Scatta una foto.",
    "Nessuna connessione. Nuovo tentativo in corso.", "Mappa", "Piano", "Mostrami la strada per", "Scegli un'opera", "Mancano {} m. Segui la linea blu.",
    "Da qui non c'è un percorso.", "Prima inquadra la sala.", "Da vedere dopo: {}",
    "Registra il mio percorso in forma anonima, per migliorare la mostra", "Le foto non vengono mai salvate. Un percorso registrato è conservato per {} giorni.",
    "Cancella il mio percorso", "Il tuo percorso è stato cancellato."],
  de: ["Sprache", "Kamera starten", "Kamera stoppen", "Foto aufnehmen", "Richten Sie Ihr Telefon in den Raum.", "Sie sind hier: {}",
    "Standort unklar. Treten Sie zurück und zielen Sie auf etwas mit Details.", "Die Kamera ist nicht verfügbar. Nehmen Sie ein Foto auf.",
    "Keine Verbindung. Neuer Versuch läuft.", "Plan", "Etage", "Weg anzeigen zu", "Exponat wählen", "Noch {} m. Folgen Sie der blauen Linie.",
    "Von hier führt kein Weg dorthin.", "Richten Sie Ihr Telefon zuerst in den Raum.", "Als Nächstes: {}",
    "Meinen Weg anonym aufzeichnen, um die Ausstellung zu verbessern", "Fotos werden nie gespeichert. Ein aufgezeichneter Weg wird {} Tage aufbewahrt.",
    "Meinen Weg löschen", "Ihr Weg wurde gelöscht."],
  fr: ["Langue", "Activer la caméra", "Arrêter la caméra", "Prendre une photo", "Dirigez votre téléphone vers la salle.", "Vous êtes ici : {}",
    "Position incertaine. Reculez et visez un endroit riche en détails.", "La caméra n'est pas disponible. Prenez une photo.",
    "Pas de connexion. Nouvel essai en cours.", "Plan", "Étage", "Montrer le chemin vers", "Choisir une œuvre", "Encore {} m. Suivez la ligne bleue.",
    "Aucun chemin n'y mène d'ici.", "Dirigez d'abord votre téléphone vers la salle.", "À voir ensuite : {}",
    "Enregistrer mon parcours anonymement, pour améliorer l'exposition", "Les photos ne sont jamais conservées. Un parcours enregistré est gardé {} jours.",
    "Effacer mon parcours", "Votre parcours est effacé."],
  es: ["Idioma", "Activar la cámara", "Detener la cámara", "Hacer una foto", "Apunte el teléfono hacia la sala.", "Está aquí: {}",
    "Posición incierta. Retroceda y apunte a algo con detalle.", "La cámara no está disponible. Haga una foto.",
    "Sin conexión. Reintentando.", "Plano", "Planta", "Mostrar el camino a", "Elija una obra", "Faltan {} m. Siga la línea azul.",
    "No hay camino desde aquí.", "Primero apunte el teléfono hacia la sala.", "Ver a continuación: {}",
    "Registrar mi recorrido de forma anónima, para mejorar la exposición", "Las fotos nunca se guardan. Un recorrido registrado se conserva {} días.",
    "Borrar mi recorrido", "Su recorrido se ha borrado."],
};

export const LANGUAGES = Object.keys(TEXTS);
export const say = (language, key, value = "") => (TEXTS[language] ?? TEXTS.en)[KEYS.indexOf(key)].replace("{}", () => value);
